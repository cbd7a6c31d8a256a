--- Acts on the code blocks in a chat's replies: applies, undoes and copies them, and moves between them.
local lenses = require("ampersat.lenses")
local say = require("ampersat.say")
local server = require("ampersat.server")

local M = {}

local PATIENCE_MS = 5000

--- @param chat integer a buffer that is visible in this tab page
--- @return integer line one-based
local function cursor_in(chat)
  return vim.api.nvim_win_get_cursor(require("ampersat.windows").of(chat))[1]
end

--- @param chat integer
--- @param command string
--- @return ampersat.Lens? lens the last one at or above the cursor, or else the first below it
local function nearest(chat, command)
  local found, line = lenses.with_command(chat, command), cursor_in(chat)
  return vim.iter(found):rfind(function(lens)
    return lens.line <= line
  end) or found[1]
end

--- @param chat integer
--- @return integer? line the zero-based heading of the reply that the cursor is in
local function reply_at_cursor(chat)
  local message = require("ampersat.messages").at(chat, cursor_in(chat) - 1)
  return message and message.role == "assistant" and message.row or nil
end

--- Opens the review of the block at the cursor, or else of the reply.
--- @param chat integer
--- @param all boolean whether to review the whole reply even if the cursor is in a block
function M.apply(chat, all)
  require("ampersat.files").reload_clean()
  local line, messages = cursor_in(chat) - 1, server.message_count
  if all then
    line = reply_at_cursor(chat)
  end
  local sent = server.execute(chat, line and "applyAt" or "applyAll", { line })
  -- Keys that are typed meanwhile are meant for the review. In the chat, Enter would send the draft.
  vim.wait(PATIENCE_MS, function()
    return not sent or server.message_count > messages or require("ampersat.review").is_open()
  end, 5)
end

--- Undoes the change of the reply at the cursor if that offers Undo, and otherwise the project's last.
function M.undo()
  require("ampersat.files").reload_clean()
  local buf = vim.api.nvim_get_current_buf()
  local row = require("ampersat.documents").language(buf) and reply_at_cursor(buf)
  local lens = vim.iter(row and lenses.with_command(buf, "ampersat.undo") or {}):find(function(each)
    return each.line == row + 1
  end)
  server.execute(buf, "undo", { lens and lens.arguments[2] })
end

--- @param chat integer
function M.copy(chat)
  local lens = nearest(chat, "ampersat.copyBlock")
  if not lens then
    return say("no reply in this chat has a code block", "WARN")
  end
  server.execute(chat, "copyBlock", { lens.arguments[2] })
end

--- @param chat integer
function M.rerun(chat)
  local lens = nearest(chat, "ampersat.rerun")
  if not lens then
    return say("nothing to run again; that is offered after Apply, if the turn mentioned a failed command", "WARN")
  end
  -- The lens may be off the screen, and Neovim does not show the server's progress.
  say(lens.title:gsub("^Run ", "running "), "INFO")
  server.execute(chat, "rerun", { lens.arguments[2] })
end

--- @param direction 1|-1
function M.jump(direction)
  local lines = vim.tbl_map(function(lens)
    return lens.line
  end, lenses.with_command(vim.api.nvim_get_current_buf(), "ampersat.copyBlock"))
  require("ampersat.motion").jump(lines, direction)
end

return M
