--- Puts a drafted commit message into git's buffer.
local M = {}

--- @type table<integer, {typed: string[], written: string[]}> each buffer's message before and after our last draft
local drafts = {}

--- @param buf integer
--- @return string[] lines those above git's comments, without the blank lines at their end
local function message_in(buf)
  local comment, lines = vim.bo[buf].commentstring:match("^(%S+) ?%%s") or "#", {}
  for _, line in ipairs(vim.api.nvim_buf_get_lines(buf, 0, -1, true)) do
    if vim.startswith(line, comment) then
      break
    end
    table.insert(lines, line)
  end
  return require("ampersat.text").drop_blank_end(lines)
end

--- @param buf integer
--- @return integer count the number of lines in the message
function M.length(buf)
  return #message_in(buf)
end

--- Returns the message without our last draft, unless the user has edited that.
--- @param buf integer
--- @param message string[]
--- @return string[] above what the user typed before the draft
--- @return string[] below what they added after it
local function users_text(buf, message)
  local last = drafts[buf]
  if last and vim.deep_equal(vim.list_slice(message, 1, #last.written), last.written) then
    return last.typed, vim.list_slice(message, #last.written + 1)
  end
  return message, {}
end

--- Handles `ampersat/commitMessage`.
--- @param params {uri: string, text: string}
--- @return {applied: boolean}
function M.handle(_, params)
  local buf = require("ampersat.documents").find(params.uri)
  if not buf or not vim.bo[buf].modifiable then
    return { applied = false }
  end
  local message, written = message_in(buf), require("ampersat.text").lines(params.text)
  local above, below = users_text(buf, message)
  -- A draft that begins with what the user typed completes it. Any other goes below it.
  if not vim.startswith(params.text, table.concat(above, "\n")) then
    written = vim.list_extend(vim.list_extend(vim.list_slice(above), { "" }), written)
  end
  require("ampersat.undo_step")(buf, function()
    vim.api.nvim_buf_set_lines(buf, 0, #message - #below, true, written)
  end)
  drafts[buf] = { typed = above, written = written }
  local in_chat = vim.api.nvim_get_current_buf() == require("ampersat.documents").find(params.chat)
  if in_chat and vim.api.nvim_get_current_line() == "" then
    vim.cmd.stopinsert()
    require("ampersat.small_chat").close()
  end
  if vim.api.nvim_get_current_buf() == buf and (in_chat or vim.fn.mode() == "n") then
    vim.fn.winrestview({ lnum = 1, col = 0, topline = 1 })
  end
  require("ampersat.say")("drafted the commit message; the same key asks for changes")
  return { applied = true }
end

return M
