--- Opens and closes the windows of a review. They are in a tab page of their own, or float over the file's window, so
--- the user's windows and their options are never changed.
local marks = require("ampersat.review.marks")
local syntax = require("ampersat.review.syntax")

local MIN_COLUMNS_FOR_SPLIT = 120

--- @class ampersat.ShownPane: ampersat.Pane
--- @field buf integer
--- @field win integer
--- @field painted table<integer, true> the rows that have their syntax colours

--- @class ampersat.View
--- @field review ampersat.Review
--- @field panes ampersat.ShownPane[]
--- @field whole boolean whether all of each file is shown
--- @field host? integer the window that a review in place covers
--- @field origin integer the window to return to
--- @field group integer
local View = {}
View.__index = View

local WINDOW_OPTIONS = {
  colorcolumn = "",
  conceallevel = 0,
  cursorbind = false,
  cursorline = false,
  diff = false,
  foldcolumn = "0",
  foldenable = false,
  linebreak = false,
  list = true,
  listchars = "tab:  ,extends:>,precedes:<",
  number = false,
  relativenumber = false,
  scrollbind = false,
  signcolumn = "no",
  spell = false,
  statuscolumn = "%!v:lua.require'ampersat.review'.gutter()",
  winfixbuf = true,
}

--- @return integer
local function scratch()
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden, vim.bo[buf].undolevels, vim.bo[buf].modeline = "wipe", -1, false
  return buf
end

--- @param win integer
--- @return vim.api.keyset.win_config
local function covering(win)
  local row, col = unpack(vim.api.nvim_win_get_position(win))
  local width, height = vim.api.nvim_win_get_width(win), math.max(vim.api.nvim_win_get_height(win), 2)
  return { relative = "editor", row = row, col = col, width = width, height = height, border = "none", zindex = 40 }
end

--- @param host? integer
--- @return integer[] windows
local function open_windows(host)
  if host then
    return { vim.api.nvim_open_win(scratch(), false, covering(host)) }
  end
  vim.cmd.sbuffer({ scratch(), mods = { tab = vim.fn.tabpagenr() } })
  local win, wanted = vim.api.nvim_get_current_win(), require("ampersat.config").get().side_by_side
  if wanted or (wanted == nil and vim.o.columns >= MIN_COLUMNS_FOR_SPLIT) then
    return { vim.api.nvim_open_win(scratch(), false, { split = "left", win = win }), win }
  end
  return { win }
end

--- @param review ampersat.Review
--- @param host? integer the window to cover; without one, the review gets a tab page
--- @param on_closed fun() called if the user closes one of the windows
--- @return ampersat.View
function View.open(review, host, on_closed)
  local self = setmetatable({ review = review, host = host, whole = host ~= nil, panes = {} }, View)
  self.origin, self.group = vim.api.nvim_get_current_win(), vim.api.nvim_create_augroup("ampersat.review", {})
  local windows = open_windows(host)
  for index, win in ipairs(windows) do
    local buf = vim.api.nvim_win_get_buf(win)
    self.panes[index] = { win = win, buf = buf }
    vim.api.nvim_buf_set_name(buf, ("ampersat://%s"):format(index < #windows and "before" or "review"))
    for name, value in pairs(WINDOW_OPTIONS) do
      vim.wo[win][0][name] = value
    end
    local changed = index < #windows and "AmpersatRemoved" or "AmpersatAdded"
    vim.wo[win][0].winhighlight = ("NormalFloat:Normal,DiffAdd:%s,DiffChange:%s"):format(changed, changed)
    vim.wo[win][0].wrap = #windows == 1
    vim.wo[win][0].statusline = " " .. require("ampersat.text").for_bar(index < #windows and "Before" or review.title)
    vim.bo[buf].tabstop = vim.bo[host and vim.api.nvim_win_get_buf(host) or buf].tabstop
    vim.api.nvim_win_call(win, function()
      vim.cmd.clearjumps()
      vim.bo.filetype = "ampersat-review"
      require("ampersat.keys").map_review(buf)
    end)
  end
  self:render()
  self:watch(vim.schedule_wrap(on_closed))
  return self
end

--- @param on_closed fun()
function View:watch(on_closed)
  local function on(events, options)
    vim.api.nvim_create_autocmd(events, vim.tbl_extend("error", { group = self.group }, options))
  end
  for _, pane in ipairs(self.panes) do
    on("WinClosed", { pattern = tostring(pane.win), callback = on_closed })
    on("BufUnload", { buffer = pane.buf, callback = on_closed })
  end
  local follow = vim.schedule_wrap(function()
    if self:is_open() then
      self:follow()
    end
  end)
  on({ "WinScrolled", "WinResized", "WinEnter" }, { callback = follow })
  if self.host then
    on("WinClosed", { pattern = tostring(self.host), callback = on_closed })
  end
end

--- @return boolean
function View:is_open()
  return vim.iter(self.panes):all(function(pane)
    return vim.api.nvim_win_is_valid(pane.win) and vim.api.nvim_buf_is_loaded(pane.buf)
  end)
end

--- Adapts to the windows' present size, position and focus.
function View:follow()
  if self.host and vim.api.nvim_win_is_valid(self.host) then
    local win, wanted = self.panes[1].win, covering(self.host)
    local present = vim.api.nvim_win_get_config(win)
    if not vim.deep_equal(present, vim.tbl_extend("force", present, wanted, { border = present.border })) then
      vim.api.nvim_win_set_config(win, wanted)
    end
    -- The covered window cannot be seen, so the cursor must not stay in it.
    if vim.api.nvim_get_current_win() == self.host then
      vim.api.nvim_set_current_win(win)
    end
  end
  for index, bar in ipairs(marks.bars(self.review, self.panes)) do
    vim.wo[self.panes[index].win][0].winbar = bar
    syntax.paint(self.panes[index])
  end
end

--- Fills the panes.
function View:render()
  local split, width = #self.panes == 2, vim.api.nvim_win_get_width(self.panes[#self.panes].win) - marks.GUTTER
  local layout = { split = split, width = width, whole = self.whole, in_place = self.host ~= nil }
  for index, built in ipairs(require("ampersat.review.rows").build(self.review, layout)) do
    self.panes[index] = vim.tbl_extend("force", self.panes[index], built, { painted = {} })
  end
  local function fill()
    for _, pane in ipairs(self.panes) do
      local lines = vim.tbl_map(function(row)
        return row.text
      end, pane.rows)
      vim.api.nvim_buf_clear_namespace(pane.buf, syntax.namespace, 0, -1)
      vim.bo[pane.buf].modifiable = true
      vim.api.nvim_buf_set_lines(pane.buf, 0, -1, true, lines)
      vim.bo[pane.buf].modifiable = false
    end
  end
  if split then
    require("ampersat.review.diff_mode").show(self.review, self.panes[1], self.panes[2], fill)
  else
    fill()
  end
  self:draw()
end

--- Shows what is kept and what is skipped.
function View:draw()
  for _, pane in ipairs(self.panes) do
    marks.draw(pane, #self.panes == 2, self.review.made)
  end
  self:follow()
end

--- @param win integer
--- @return ampersat.ShownPane?
function View:pane_in(win)
  return vim.iter(self.panes):find(function(pane)
    return pane.win == win
  end)
end

function View:close()
  vim.api.nvim_del_augroup_by_id(self.group)
  -- If the user has gone to a window outside the review, the cursor stays there.
  local returns = not self:is_open() or self:pane_in(vim.api.nvim_get_current_win())
  for _, pane in ipairs(self.panes) do
    -- This fails for a window that is closed already, and for the last window.
    pcall(vim.api.nvim_win_close, pane.win, true)
    pcall(vim.api.nvim_buf_delete, pane.buf, { force = true })
  end
  syntax.release()
  if returns then
    vim.fn.win_gotoid(self.host or self.origin)
  end
end

return View
