--- Sends the draft, and runs the commands that act on the turn at the cursor.
local lenses = require("ampersat.lenses")
local messages = require("ampersat.messages")
local say = require("ampersat.say")
local server = require("ampersat.server")
local windows = require("ampersat.windows")

local M = {}

local PATIENCE_MS = 1000

--- @param chat integer
function M.send(chat)
  require("ampersat.completion").close()
  local client = server.ready(chat)
  if not client then
    return
  end
  windows.to_end(windows.of(chat))
  local tick, count, buf = vim.b[chat].changedtick, server.message_count, vim.api.nvim_get_current_buf()
  server.execute(chat, "send", { require("ampersat.positions").end_of(chat, client.offset_encoding) })
  -- In Normal mode the cursor is on the last character, so `i` would type into the message until the new draft is there.
  vim.wait(vim.fn.mode() == "n" and PATIENCE_MS or 0, function()
    return vim.api.nvim_get_current_buf() ~= buf or vim.b[chat].changedtick ~= tick or server.message_count > count
  end, 5)
end

--- @param chat integer
--- @param command string
--- @return integer? turn from that command's lens on the reply at the cursor, or on the reply to the message there
local function turn_at_cursor(chat, command)
  local row = vim.api.nvim_win_get_cursor(windows.of(chat))[1] - 1
  local message = messages.at(chat, row)
  local next_turn = vim.iter(messages.layout(chat).messages):find(function(each)
    return each.row > row and each.role == "user"
  end)
  local lens = vim.iter(message and lenses.with_command(chat, command) or {}):find(function(each)
    return each.line > message.row and (not next_turn or each.line <= next_turn.row)
  end)
  return lens and lens.arguments[2]
end

--- Shows what the turn at the cursor sent, or what the draft would. An empty draft stands for the last turn.
--- @param chat integer
function M.details(chat)
  local turn, all = turn_at_cursor(chat, "ampersat.explain"), messages.layout(chat).messages
  if not turn and #all > 0 and not all[#all].opening then
    local lens = table.remove(lenses.with_command(chat, "ampersat.explain"))
    turn = lens and lens.arguments[2]
  end
  server.execute(chat, "explain", { turn })
end

--- Lists the chat's questions, and goes to the one that the user picks.
--- @param chat integer
function M.pick(chat)
  local picker, win, items = require("ampersat.picker"), windows.of(chat), {}
  for _, message in ipairs(messages.layout(chat).messages) do
    if message.role == "user" and message.opening then
      table.insert(items, { label = message.opening, row = message.row })
    end
  end
  picker.choose({ title = "Turns", kind = "ampersat.turns", search = picker.filter(items) }, function(item)
    if item and vim.fn.win_gotoid(win) == 1 then
      vim.cmd(("normal! %dGzvztj"):format(item.row + 1))
    end
  end)
end

--- @param name string a command that takes a turn
--- @param missing string what to say if no reply offers it
--- @return fun(chat: integer) run for the turn at the cursor, or else for the last one that offers the command
local function on_turn(name, missing)
  return function(chat)
    local last = table.remove(lenses.with_command(chat, "ampersat." .. name))
    if not last then
      return say(missing, "WARN")
    end
    server.execute(chat, name, { turn_at_cursor(chat, last.command) or last.arguments[2] })
  end
end

M.retry = on_turn("chooseRetry", "there is no reply to retry; send the draft, or wait for the reply to end")
M.continue = on_turn("continue", "there is no incomplete reply to continue")

return M
