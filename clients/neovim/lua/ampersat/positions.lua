--- Converts between LSP positions and those of a buffer.
local text = require("ampersat.text")

local M = {}

--- An LSP position can be after the final line break, where the buffer has no line.
--- @param buf integer
--- @param position lsp.Position
--- @param encoding string
--- @return integer row zero-based
--- @return integer column
--- @return boolean past_the_end
function M.locate(buf, position, encoding)
  local row = math.min(position.line, vim.api.nvim_buf_line_count(buf) - 1)
  local line = text.line(buf, row)
  if row < position.line then
    return row, #line, true
  end
  return row, vim.str_byteindex(line, encoding, position.character, false), false
end

--- @param buf integer
--- @param encoding string
--- @return lsp.Position position the end of the last line
function M.end_of(buf, encoding)
  local row = vim.api.nvim_buf_line_count(buf) - 1
  return { line = row, character = vim.str_utfindex(text.line(buf, row), encoding) }
end

return M
