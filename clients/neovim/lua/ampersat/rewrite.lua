--- Starts the chat that rewrites a selection or drafts a commit message, and finds it again for a follow-up.
local say = require("ampersat.say")
local server = require("ampersat.server")

local M = {}

local namespace = vim.api.nvim_create_namespace("ampersat.rewrite")

--- @class ampersat.Rewrite
--- @field chat string the chat's URI
--- @field buf integer the code buffer
--- @field marks integer[] extmarks: first the selection, then the first line of each change that was applied

--- @type ampersat.Rewrite[] the latest is last
local rewrites = {}

--- @param buf integer
--- @param lines ampersat.Lines
--- @return integer
local function mark(buf, lines)
  local range = { end_row = lines[2], end_col = 0, right_gravity = false, end_right_gravity = true, strict = false }
  return vim.api.nvim_buf_set_extmark(buf, namespace, lines[1] - 1, 0, range)
end

--- @param buf integer
--- @param id integer
--- @return ampersat.Lines? lines nil if the buffer has been unloaded since
local function marked_lines(buf, id)
  local row, _, details = unpack(vim.api.nvim_buf_get_extmark_by_id(buf, namespace, id, { details = true }))
  return row and { row + 1, math.max(details.end_row + math.min(details.end_col, 1), row + 1) }
end

--- @return ampersat.Lines lines those around the cursor, up to the nearest blank lines
local function paragraph()
  local below = vim.fn.search([[^\s*$]], "nW")
  if not vim.fn.getline("."):find("%S") then
    return { vim.fn.line("."), vim.fn.line(".") }
  end
  return { vim.fn.search([[^\s*$]], "bnW") + 1, below > 0 and below - 1 or vim.fn.line("$") }
end

--- @param uri string
--- @return integer chat loaded and connected to the server
local function load_chat(uri)
  local chat = require("ampersat.files").load(uri)
  -- With 'hidden' off, closing the small window would otherwise unload the chat and stop its reply.
  vim.bo[chat].bufhidden = "hide"
  server.attach(chat)
  return chat
end

--- @param rewrite ampersat.Rewrite whose code is in the current window
local function open(rewrite)
  local is_commit = vim.bo.filetype == "gitcommit"
  local lines = is_commit and { 1, math.max(require("ampersat.commit_message").length(rewrite.buf), 1) }
    or marked_lines(rewrite.buf, rewrite.marks[1])
    or paragraph()
  require("ampersat.small_chat").open(load_chat(rewrite.chat), lines, is_commit and "Commit message" or "Rewrite")
end

--- @param wanted fun(rewrite: ampersat.Rewrite): boolean
--- @return ampersat.Rewrite?
local function latest(wanted)
  return vim.iter(rewrites):rfind(wanted)
end

--- @param rewrite ampersat.Rewrite
--- @return boolean
local function is_at_cursor(rewrite)
  local buf, line = vim.api.nvim_get_current_buf(), vim.fn.line(".")
  return rewrite.buf == buf
    and vim.iter(rewrite.marks):any(function(id)
      local lines = marked_lines(buf, id)
      return lines and (vim.bo.filetype == "gitcommit" or lines[1] <= line and line <= lines[2])
    end)
end

--- Rewrites `lines`. Without them, follows up the rewrite at the cursor, or else rewrites the paragraph there.
--- @param lines? ampersat.Lines
function M.start(lines)
  local buf, open_files = vim.api.nvim_get_current_buf(), require("ampersat.open_files")
  local is_commit = vim.bo.filetype == "gitcommit"
  if not open_files.is_code(buf) or vim.api.nvim_buf_get_name(buf) == "" then
    return say("only a file can be rewritten; run this from a source file that has a name", "WARN")
  end
  local earlier = (is_commit or not lines) and latest(is_at_cursor)
  if earlier then
    return open(earlier)
  end
  lines = lines or paragraph()
  require("ampersat.files").reload_clean({ buf })
  local params =
    { uri = open_files.uri(buf), lines = is_commit and vim.NIL or lines, commit = is_commit, near = vim.NIL }
  local chat = server.ask("ampersat/rewrite", params)
  if not chat then
    return require("ampersat.chats").drop_typeahead()
  end
  table.insert(rewrites, { chat = chat.uri, buf = buf, marks = { mark(buf, lines) } })
  if is_commit then
    say("drafting the commit message")
    server.execute(load_chat(chat.uri), "send")
  else
    open(rewrites[#rewrites])
  end
end

--- Opens the chat of this buffer's latest rewrite.
function M.follow_up()
  local rewrite = latest(function(each)
    return each.buf == vim.api.nvim_get_current_buf()
  end)
  if not rewrite then
    return say("nothing in this buffer has been rewritten; for an earlier chat, use :Ampersat chats", "WARN")
  end
  open(rewrite)
end

--- Opens a chat for a follow-up: at the selection if it is a rewrite of the current buffer, or else beside the code.
--- @param chat string
function M.reopen(chat)
  local rewrite = latest(function(each)
    return each.chat == chat and each.buf == vim.api.nvim_get_current_buf()
  end)
  if rewrite then
    return open(rewrite)
  end
  require("ampersat.windows").open_chat(chat)
  vim.cmd.startinsert({ bang = true })
end

--- Notes where a change has left the cursor, which may be outside the selection, so that a follow-up works from there.
--- @param chat? string
--- @param buf integer
--- @param line integer one-based
function M.note_change(chat, buf, line)
  local rewrite = latest(function(each)
    return each.chat == chat and each.buf == buf
  end)
  if rewrite then
    table.insert(rewrite.marks, mark(buf, { line, line }))
  end
end

--- @param old string a chat's URI
--- @param new string
function M.note_rename(old, new)
  for _, rewrite in ipairs(rewrites) do
    if vim.uri_to_fname(rewrite.chat) == vim.uri_to_fname(old) then
      rewrite.chat = new
    end
  end
end

return M
