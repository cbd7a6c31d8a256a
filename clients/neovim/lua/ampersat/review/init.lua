--- Handles `ampersat/review`: shows a change, lets the user move through it and skip parts, and answers the server.
local choices = require("ampersat.review.choices")
local documents = require("ampersat.documents")
local say = require("ampersat.say")

local M = {}

--- @class ampersat.Session
--- @field review ampersat.Review
--- @field client_id integer
--- @field answer fun(result: table|vim.NIL)
--- @field view? ampersat.View nil until the review is shown

--- @type ampersat.Session?
local session

--- @param result? table nil cancels the review
local function finish(result)
  local ended = session
  session = nil
  if ended then
    if ended.view then
      ended.view:close()
    end
    if result then
      -- The server checks that the files are still as they were reviewed.
      vim.tbl_map(require("ampersat.editor_state").report, require("ampersat.server").clients())
    end
    ended.answer(result or vim.NIL)
  end
end

--- Returns the rows at which the hunks start, or the files. A file without hunks counts as a hunk.
--- @param pane ampersat.ShownPane
--- @param by "hunk"|"file"
--- @return integer[]
local function stops(pane, by)
  local rows = {}
  for _, file in ipairs(session.review.files) do
    if by == "file" or #file.hunks == 0 then
      table.insert(rows, pane.headers[file])
    end
    for _, hunk in ipairs(by == "hunk" and file.hunks or {}) do
      table.insert(rows, pane.spans[hunk].first)
    end
  end
  return rows
end

--- @param pane ampersat.ShownPane
--- @return ampersat.ReviewFile file the one at the cursor
--- @return ampersat.Hunk? hunk the one in that file that is nearest to the cursor
local function at_cursor(pane)
  local row = vim.api.nvim_win_get_cursor(pane.win)[1]
  local file, nearest, least = pane.rows[row].file or session.review.files[1], nil, math.huge
  for _, hunk in ipairs(file.hunks) do
    local span = pane.spans[hunk]
    local distance = math.max(span.first - row, row - (span.first + math.max(span.count, 1) - 1), 0)
    if distance < least then
      nearest, least = hunk, distance
    end
  end
  return file, nearest
end

--- Scrolls so that the hunk at the cursor is in view from its start, with as much of the rest as fits.
--- @param pane ampersat.ShownPane
local function show_hunk(pane)
  local _, hunk = at_cursor(pane)
  local last = hunk and pane.spans[hunk].first + pane.spans[hunk].count or 0
  if last >= vim.fn.line("w$") and vim.fn.line("w$") < #pane.rows then
    vim.cmd("normal! zt3\25")
  end
end

--- @param by "hunk"|"file"
--- @param direction 1|-1
--- @return fun(pane: ampersat.ShownPane)
local function motion(by, direction)
  return function(pane)
    if require("ampersat.motion").jump(stops(pane, by), direction) then
      show_hunk(pane)
    end
  end
end

--- @type table<string, fun(pane: ampersat.ShownPane)>
local ACTIONS = {
  accept = function()
    finish(choices.answer(session.review))
  end,
  cancel = function()
    finish()
  end,
  revise = function()
    local chat = session.review.chat
    finish()
    require("ampersat.rewrite").reopen(chat)
  end,
  ["skip-hunk"] = function(pane)
    choices.toggle_hunk(at_cursor(pane))
    session.view:draw()
  end,
  ["skip-file"] = function(pane)
    choices.toggle_file((at_cursor(pane)))
    session.view:draw()
  end,
  context = function(pane)
    local view, file, hunk = session.view, at_cursor(pane)
    view.whole = not view.whole
    view:render()
    pane = view:pane_in(pane.win)
    vim.cmd(("normal! %dGzz"):format(hunk and pane.spans[hunk].first or pane.headers[file]))
  end,
  ["next-hunk"] = motion("hunk", 1),
  ["previous-hunk"] = motion("hunk", -1),
  ["next-file"] = motion("file", 1),
  ["previous-file"] = motion("file", -1),
}

--- @param name string a key of `ACTIONS`
function M.act(name)
  local pane = session and session.view and session.view:pane_in(vim.api.nvim_get_current_win())
  if not pane then
    return say("this key works in a review; open one with :Ampersat apply", "WARN")
  end
  ACTIONS[name](pane)
end

--- Implements 'statuscolumn'.
--- @return string
function M.gutter()
  local pane = session and session.view and session.view:pane_in(vim.g.statusline_winid)
  return require("ampersat.review.marks").gutter(pane and pane.rows[vim.v.lnum])
end

--- Scrolls a review in place so that its first hunk is where those lines were on the screen, or higher if its
--- end would not show.
--- @param view ampersat.View
local function align_with_host(view)
  local pane, file = view.panes[1], view.review.files[1]
  local hunk = file.hunks[1]
  local first = hunk and pane.spans[hunk].first or 1
  local top = first
  while top > 1 and pane.rows[top - 1].kind == "note" do
    top = top - 1
  end
  local last = math.min(first + (hunk and pane.spans[hunk].count or 0), #pane.rows)
  local topline = math.max(top - math.max(hunk and hunk.start + 1 - vim.fn.line("w0", view.host) or 0, 2), 1)
  local function fits()
    local needed = vim.api.nvim_win_text_height(pane.win, { start_row = topline - 1, end_row = last - 1 }).all
    return needed <= vim.fn.winheight(pane.win)
  end
  -- Wrapping depends on the width of the line numbers, which is known only once they are drawn.
  vim.cmd.redraw()
  while topline < top and not fits() do
    topline = topline + 1
  end
  vim.api.nvim_win_call(pane.win, function()
    vim.fn.winrestview({ lnum = first, col = 0, topline = topline })
  end)
end

local function show()
  local shown, review = session, session.review
  local from_chat = vim.api.nvim_get_current_buf() == documents.find(review.chat)
  vim.cmd.stopinsert()
  require("ampersat.small_chat").close()
  require("ampersat.colours").define()
  local file = review.inPlace and documents.find(review.files[1].oldUri or review.files[1].uri)
  local host = file and require("ampersat.windows").showing(file) or nil
  shown.view = require("ampersat.review.view").open(review, host, function()
    if session == shown then
      finish()
    end
  end)
  if host then
    align_with_host(shown.view)
    if from_chat then
      vim.api.nvim_set_current_win(shown.view.panes[1].win)
    end
  end
end

--- A rewrite's review opens by itself, so it must not take keys that the user means for something else.
--- @param review ampersat.Review
--- @return boolean
local function would_interrupt(review)
  local mode = vim.api.nvim_get_mode().mode
  local waits_in_chat = vim.api.nvim_get_current_buf() == documents.find(review.chat)
    and mode == "i"
    and vim.api.nvim_get_current_line() == ""
  return vim.fn.getcmdwintype() ~= "" or (review.inPlace and not (mode == "n" or mode == "nt" or waits_in_chat))
end

--- @param waiting ampersat.Session
local function show_when_idle(waiting)
  if session ~= waiting then
    return
  end
  if would_interrupt(waiting.review) then
    local callback = function()
      vim.schedule(function()
        show_when_idle(waiting)
      end)
    end
    return vim.api.nvim_create_autocmd("ModeChanged", { once = true, callback = callback })
  end
  local shown, fault = pcall(show)
  if not shown then
    finish()
    say(("the review could not be opened (%s); make room for it and apply again"):format(fault), "ERROR")
  end
end

--- Handles `ampersat/review`. Neovim runs the handler of a request in a coroutine, which waits here for the user.
--- @param context lsp.HandlerContext
--- @return table|vim.NIL
function M.handle(_, params, context)
  finish()
  local thread = coroutine.running()
  local function answer(result)
    assert(coroutine.resume(thread, result))
  end
  local opened = { review = choices.read(params), client_id = context.client_id, answer = answer }
  session = opened
  vim.schedule(function()
    show_when_idle(opened)
  end)
  return coroutine.yield()
end

--- @return boolean
function M.is_open()
  return session ~= nil and session.view ~= nil
end

--- Closes a review whose server has ended, since nothing could apply it.
function M.close_if_orphaned()
  if session and #require("ampersat.server").clients({ id = session.client_id }) == 0 then
    finish()
    say("the server stopped, so the review was closed; open it again with :Ampersat apply", "WARN")
  end
end

return M
