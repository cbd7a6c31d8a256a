--- Colours code that is shown in a buffer of another kind. It is put in a hidden buffer, whose colours are copied.
local M = {}

local MAX_COLUMNS = 400

--- @param lines string[]
--- @param syntax? string by default, that of `path`
--- @param path? string
--- @return integer buf
function M.hidden_buffer(lines, syntax, path)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  -- Setting 'filetype' would start other plugins and language servers.
  vim.bo[buf].syntax = syntax or vim.filetype.match({ buf = buf, filename = path }) or ""
  return buf
end

--- @param number integer a line of the current buffer
--- @return [integer, integer, integer][] runs the start, end and highlight group of each coloured part
function M.runs(number)
  local runs, stop, start, group = {}, math.min(#vim.fn.getline(number), MAX_COLUMNS), 0, 0
  for column = 0, stop do
    local here = column < stop and vim.fn.synID(number, column + 1, 1) or 0
    if here ~= group then
      if group ~= 0 then
        table.insert(runs, { start, column, group })
      end
      start, group = column, here
    end
  end
  return runs
end

return M
