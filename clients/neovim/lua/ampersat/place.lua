--- Inserts a streaming reply into a chat while the user keeps typing.
local completion = require("ampersat.completion")
local locate = require("ampersat.positions").locate

local M = {}

--- @class ampersat.Place
--- @field uri string
--- @field version integer
--- @field range lsp.Range
--- @field text string
--- @field group string
--- @field follow boolean

--- @type table<integer, {group: string, version: integer}> the last edit that was placed in each buffer
local placed = {}

--- @param buf integer
--- @return integer
local function version_of(buf)
  return vim.lsp.util.buf_versions[buf]
end

--- @param buf integer
--- @param row integer zero-based, where a reply is about to begin
--- @param column integer
--- @return integer[] windows those whose cursor is in the message that was sent, unless the user is editing it. A
--- cursor in what was typed since stays with that text by itself.
local function windows_on_the_draft(buf, row, column)
  return vim.tbl_filter(function(win)
    local line, at = unpack(vim.api.nvim_win_get_cursor(win))
    if line - 1 > row or (line - 1 == row and at > column) then
      return not vim.api.nvim_buf_get_lines(buf, line - 1, line, true)[1]:find("%S")
    end
    local between = table.concat(vim.api.nvim_buf_get_text(buf, line - 1, at, row, column, {}), "\n")
    local busy = win == vim.api.nvim_get_current_win() and vim.fn.mode() ~= "n" and between:find("%S")
    return not (busy or between:find("\n[^\n]*<!%-%- chat:"))
  end, vim.fn.win_findbuf(buf))
end

--- @param edit ampersat.Place
--- @return boolean
local function opens_a_draft(edit)
  return edit.text:find("<!-- chat:user -->", 1, true) ~= nil
end

--- @param buf integer
--- @param edit ampersat.Place
--- @param encoding string
local function apply(buf, edit, encoding)
  local first_row, first_column, starts_past = locate(buf, edit.range.start, encoding)
  local last_row, last_column, ends_past = locate(buf, edit.range["end"], encoding)
  local text = (starts_past and "\n" or "") .. edit.text:gsub("\r\n?", "\n")
  text = ends_past and text:gsub("\n$", "") or text

  local last = placed[buf] or {}
  local moving = opens_a_draft(edit) and windows_on_the_draft(buf, first_row, first_column) or {}
  require("ampersat.undo_step")(buf, function()
    if last.group == edit.group and last.version == version_of(buf) then
      vim.cmd.undojoin()
    end
    vim.api.nvim_buf_set_text(buf, first_row, first_column, last_row, last_column, vim.split(text, "\n"))
    require("ampersat.own_undo").note_placed(last.group ~= edit.group)
  end)
  placed[buf] = { group = edit.group, version = version_of(buf) }
  -- A window keeps its cursor visible, so moving the cursor to the new draft makes it scroll with the reply.
  vim.tbl_map(require("ampersat.windows").to_end, moving)
end

--- Handles `ampersat/place`.
--- @param edit ampersat.Place
--- @param context lsp.HandlerContext
--- @return {applied: boolean}
function M.handle(_, edit, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  local buf = require("ampersat.documents").find(edit.uri)
  if not client or not buf then
    return { applied = false }
  end
  local has_menu = completion.is_open(buf)
  local applied = version_of(buf) == edit.version and vim.bo[buf].modifiable and not has_menu
  if applied then
    apply(buf, edit, client.offset_encoding)
  elseif has_menu and opens_a_draft(edit) then
    completion.close()
  elseif has_menu then
    completion.give_way()
  end
  -- The server needs `didChange` before this answer, and sending any notification flushes the debounced changes.
  -- Turning the debounce off instead would affect all servers.
  client:notify("$/setTrace", { value = "off" })
  return { applied = applied }
end

return M
