--- Draws a heading over each marker that the cursor is not on, shades code blocks, and prompts in an empty draft.
---
--- It covers text rather than conceal it, since 'conceallevel' would also hide brackets and backticks that get sent.
local messages = require("ampersat.messages")
local text = require("ampersat.text")

local M = {}

local SHADES = { plain = "AmpersatCode", removed = "AmpersatRemoved", added = "AmpersatAdded" }
local namespace = vim.api.nvim_create_namespace("ampersat.headings")

--- @type table<integer, true>
local watched = {}

--- @param buf integer
--- @param row integer
--- @param column integer
--- @param mark vim.api.keyset.set_extmark
local function draw(buf, row, column, mark)
  vim.api.nvim_buf_set_extmark(buf, namespace, row, column, vim.tbl_extend("error", mark, { ephemeral = true }))
end

--- @param buf integer
--- @param message ampersat.ChatMessage
--- @return string? state
--- @return string? colour
local function state_of(buf, message)
  local status = vim.b[buf].ampersat_status or {}
  if not vim.list_contains(message.flags, "incomplete") then
    return vim.list_contains(message.flags, "pin") and "pinned" or nil, "AmpersatHint"
  elseif status.sending and not require("ampersat.hints").total(buf, message) then
    return type(status.activity) == "string" and status.activity or "replying…", "AmpersatSending"
  end
  return "incomplete", "AmpersatCaution"
end

--- @param buf integer
--- @param message ampersat.ChatMessage
--- @param width integer
--- @return [string, string|string[]][] chunks that fill the width: the name, its state, and what fits of the total
local function heading(buf, message, width)
  local is_user = message.role == "user"
  local base = is_user and "AmpersatUser" or "AmpersatReply"
  local name = text.cut((is_user and "❯ " or "● ") .. message.title, width - 1) .. " "
  local state, colour = state_of(buf, message)
  state = state and text.cut(state .. " ", width - vim.api.nvim_strwidth(name)) or ""
  local room = width - vim.api.nvim_strwidth(name .. state)
  local total = text.first_parts(require("ampersat.hints").total(buf, message) or "", room - 3)
  total = total ~= "" and (" %s "):format(total) or ""
  local function faint(group)
    return is_user and { "AmpersatUserLine", group } or group
  end
  return {
    { name, faint(base) },
    { state, faint(colour) },
    { (is_user and " " or "─"):rep(room - vim.api.nvim_strwidth(total)), faint("AmpersatRule") },
    { total, faint("AmpersatHint") },
  }
end

--- @param win integer
--- @param buf integer
--- @param message ampersat.ChatMessage
local function draw_heading(win, buf, message)
  local width, line = text.width(win), text.line(buf, message.row)
  -- An overlay covers one screen row, and a long marker wraps onto more.
  for column = 0, vim.api.nvim_strwidth(line) > width and #line - 1 or -1 do
    draw(buf, message.row, column, { virt_text = { { " " } }, virt_text_pos = "overlay", priority = 1 })
  end
  draw(buf, message.row, 0, { virt_text = heading(buf, message, width), virt_text_pos = "overlay", priority = 2 })
end

--- @param win integer
--- @param buf integer
--- @param draft ampersat.ChatMessage
--- @param is_first boolean a new chat starts with a mention, and is as good as empty
local function draw_invitation(win, buf, draft, is_first)
  local line = text.line(buf, draft.stop - 1)
  if draft.opening and not (is_first and draft.opening == line and line:find("^@%S+ $")) then
    return
  end
  local mode = win == vim.api.nvim_get_current_win() and vim.fn.mode() == "i" and "i" or "n"
  local send = require("ampersat.keys").key("send", buf, mode) or ":Ampersat send"
  local room = text.width(win) - (line == "" and 1 or vim.api.nvim_strwidth(line) + 12)
  local words = text.first_parts(send .. " sends · @ mentions a file · @# a symbol · / lists commands", room)
  draw(
    buf,
    draft.stop - 1,
    0,
    { virt_text = { { words, "AmpersatHint" } }, virt_text_pos = line == "" and "overlay" or "eol" }
  )
end

vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buf)
    return watched[buf] == true
  end,
  on_line = function(_, win, buf, row)
    local layout = messages.layout(buf)
    local message, last = layout.at_row[row], layout.messages[#layout.messages]
    if layout.code[row] then
      draw(
        buf,
        row,
        0,
        { end_row = row + 1, hl_group = SHADES[layout.code[row]], hl_eol = true, priority = 1, strict = false }
      )
    elseif message then
      local has_cursor = win == vim.api.nvim_get_current_win() and vim.api.nvim_win_get_cursor(win)[1] == row + 1
      local is_folded = vim.api.nvim_win_call(win, function()
        return vim.fn.foldclosed(row + 1) > 0
      end)
      if message.title and not has_cursor and not is_folded then
        draw_heading(win, buf, message)
      end
    elseif last and last.role == "user" and row == last.stop - 1 then
      draw_invitation(win, buf, last, #layout.messages == 1)
    end
  end,
})

--- Neovim by itself redraws only the lines whose text has changed.
--- @param buf integer
function M.redraw(buf)
  if watched[buf] then
    require("ampersat.fences").bound_trees(buf)
    vim.api.nvim__redraw({ buf = buf, valid = false, flush = false })
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  watched[buf] = true
  local function redraw()
    M.redraw(buf)
  end
  local was_on_marker = false
  vim.api.nvim_create_autocmd({ "CursorMoved", "CursorMovedI" }, {
    group = group,
    buffer = buf,
    callback = function()
      local on_marker = messages.marker(vim.api.nvim_get_current_line()) ~= nil
      if on_marker or was_on_marker then
        redraw()
      end
      was_on_marker = on_marker
    end,
  })
  local events = { "InsertEnter", "InsertLeave", "WinEnter", "WinLeave", "BufWinEnter", "FileType" }
  vim.api.nvim_create_autocmd(events, { group = group, buffer = buf, callback = vim.schedule_wrap(redraw) })
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = vim.schedule_wrap(redraw),
    on_reload = vim.schedule_wrap(redraw),
    on_detach = function()
      watched[buf] = nil
      messages.forget(buf)
    end,
  })
  redraw()
end

return M
