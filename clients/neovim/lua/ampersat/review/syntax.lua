--- Colours the code in a review. A pane holds parts of several files, so no one syntax fits it. Each version of a file
--- is put whole in a hidden buffer, and the colours of the visible lines are copied from there.
local vim_syntax = require("ampersat.vim_syntax")

local M = {}

M.namespace = vim.api.nvim_create_namespace("ampersat.review.syntax")

--- @type table<string[], integer> the hidden buffer of each version of a file
local buffers = {}

--- @param row ampersat.Row
--- @return integer
local function source_buffer(row)
  buffers[row.source] = buffers[row.source] or vim_syntax.hidden_buffer(row.source, nil, vim.uri_to_fname(row.file.uri))
  return buffers[row.source]
end

--- @param buf integer
--- @param index integer one-based
--- @param row ampersat.Row
local function copy_colours(buf, index, row)
  for _, run in ipairs(vim_syntax.runs(row.number)) do
    local mark = { end_col = run[2], hl_group = run[3], priority = vim.hl.priorities.syntax }
    vim.api.nvim_buf_set_extmark(buf, M.namespace, index - 1, run[1], mark)
  end
end

--- Colours the rows that a pane shows, and those a screen away from them.
--- @param pane ampersat.ShownPane
function M.paint(pane)
  local height, waiting = vim.api.nvim_win_get_height(pane.win), {}
  local top = vim.fn.line("w0", pane.win)
  for index = math.max(top - height, 1), math.min(top + 2 * height, #pane.rows) do
    if pane.rows[index].source and not pane.painted[index] then
      local source = source_buffer(pane.rows[index])
      pane.painted[index], waiting[source] = true, waiting[source] or {}
      table.insert(waiting[source], index)
    end
  end
  for source, indexes in pairs(waiting) do
    vim.api.nvim_buf_call(source, function()
      for _, index in ipairs(indexes) do
        copy_colours(pane.buf, index, pane.rows[index])
      end
    end)
  end
end

function M.release()
  for _, buf in pairs(buffers) do
    pcall(vim.api.nvim_buf_delete, buf, { force = true })
  end
  buffers = {}
end

return M
