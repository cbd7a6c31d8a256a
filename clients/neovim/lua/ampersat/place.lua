--- Inserts a streaming reply into a chat while the user keeps typing.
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

--- Converts an LSP position to a buffer position. An LSP position can be after the final line break, where the buffer
--- has no line.
--- @param buf integer
--- @param position lsp.Position
--- @param encoding string
--- @return integer row
--- @return integer column
--- @return boolean past_the_end
local function locate(buf, position, encoding)
  local row = math.min(position.line, vim.api.nvim_buf_line_count(buf) - 1)
  local line = vim.api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
  if row < position.line then
    return row, #line, true
  end
  return row, vim.str_byteindex(line, encoding, position.character, false), false
end

--- @param buf integer
--- @param row integer zero-based, where a reply is about to begin
--- @return integer[] windows those whose cursor is in the message that was sent, unless the user is editing it
local function windows_on_the_draft(buf, row)
  return vim.tbl_filter(function(win)
    local cursor = vim.api.nvim_win_get_cursor(win)[1]
    local below = table.concat(vim.api.nvim_buf_get_lines(buf, cursor, math.max(cursor, row + 1), false), "\n")
    local busy = win == vim.api.nvim_get_current_win() and vim.fn.mode() ~= "n" and below:find("%S")
    local typed_on = cursor > row + 1 and vim.api.nvim_buf_get_lines(buf, cursor - 1, cursor, true)[1] ~= ""
    return not (below:find("<!-- chat:", 1, true) or busy or typed_on)
  end, vim.fn.win_findbuf(buf))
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
  local opens_a_draft = edit.follow and last.group ~= edit.group and text:find("<!-- chat:user", 1, true)
  local moving = opens_a_draft and windows_on_the_draft(buf, first_row) or {}
  require("ampersat.undo_step")(buf, function()
    if last.group == edit.group and last.version == version_of(buf) then
      vim.cmd.undojoin()
    end
    vim.api.nvim_buf_set_text(buf, first_row, first_column, last_row, last_column, vim.split(text, "\n"))
  end)
  placed[buf] = { group = edit.group, version = version_of(buf) }
  -- A window keeps its cursor visible, so moving the cursor to the new draft makes it scroll with the reply.
  for _, win in ipairs(moving) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), vim.v.maxcol })
  end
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
  local applied = version_of(buf) == edit.version
    and vim.bo[buf].modifiable
    and not require("ampersat.completion").is_open(buf)
  if applied then
    apply(buf, edit, client.offset_encoding)
  elseif buf == vim.api.nvim_get_current_buf() then
    require("ampersat.completion").end_if_empty()
  end
  -- The server needs `didChange` before this answer, and sending any notification flushes the debounced changes.
  -- Turning the debounce off instead would affect all servers.
  client:notify("$/setTrace", { value = "off" })
  return { applied = applied }
end

return M
