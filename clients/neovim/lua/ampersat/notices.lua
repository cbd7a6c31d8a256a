--- Shows the server's diagnostics in full. By default Neovim shows only a sign, and none in Insert mode.
local M = {}

local MIN_WIDTH = 24

--- @param diagnostic vim.Diagnostic
--- @return string? lines the message, wrapped to the window, since virtual lines are cut at its edge
local function format(diagnostic)
  local win = vim.fn.win_findbuf(diagnostic.bufnr)[1]
  if not win then
    return diagnostic.message
  end
  local row, column = unpack(vim.api.nvim_win_get_cursor(win))
  local inserting = win == vim.api.nvim_get_current_win() and vim.fn.mode() == "i"
  if inserting and diagnostic.code == "unresolved" and row - 1 == diagnostic.lnum and column <= diagnostic.end_col then
    return nil
  end
  -- Neovim puts the message under the start of its range, after a connector of six cells and perhaps a sign.
  local width = math.max(vim.api.nvim_win_get_width(win) - diagnostic.col - 12, MIN_WIDTH)
  return table.concat(require("ampersat.text").wrap(diagnostic.message, width), "\n")
end

--- @param client vim.lsp.Client
function M.show_for(client)
  local options = { update_in_insert = true, virtual_text = false, virtual_lines = { format = format } }
  vim.diagnostic.config(options, vim.lsp.diagnostic.get_namespace(client.id))
end

return M
