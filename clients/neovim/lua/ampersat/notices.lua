--- Shows the server's diagnostics in full, below their lines. By default Neovim shows only a sign, and its own virtual
--- lines start under the column of the diagnostic, which in a wrapped paragraph is beyond the window's edge.
local text = require("ampersat.text")

local M = {}

local HANDLER = "ampersat/lines"
local COLOURS = { "DiagnosticError", "DiagnosticWarn", "DiagnosticInfo", "DiagnosticHint" }
local namespace = vim.api.nvim_create_namespace("ampersat.notices")

--- @param notice vim.Diagnostic
--- @return boolean whether it is about a mention that the user has not finished
local function is_being_typed(notice)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local inserting = notice.bufnr == vim.api.nvim_get_current_buf() and vim.fn.mode() == "i"
  return inserting and notice.code == "unresolved" and row - 1 == notice.lnum and column <= notice.end_col
end

--- @param buf integer
local function clear(_, buf)
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

--- @param buf integer
--- @param notices vim.Diagnostic[]
local function draw(_, buf, notices)
  local width, by_row = text.narrowest(buf) - 2, {}
  for _, notice in ipairs(notices) do
    by_row[notice.lnum] = by_row[notice.lnum] or {}
    for index, line in ipairs(is_being_typed(notice) and {} or text.wrap(notice.message, width)) do
      table.insert(by_row[notice.lnum], { { (index == 1 and "! " or "  ") .. line, COLOURS[notice.severity] } })
    end
  end
  for row, lines in pairs(vim.api.nvim_buf_is_loaded(buf) and by_row or {}) do
    local mark = { virt_lines = lines, strict = false, right_gravity = false }
    vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
  end
end

vim.diagnostic.handlers[HANDLER] = { show = draw, hide = clear }

--- @param client vim.lsp.Client
--- @param buf integer
function M.show_for(client, buf)
  local source = vim.lsp.diagnostic.get_namespace(client.id)
  -- A sign would shift the whole chat sideways whenever a diagnostic comes or goes.
  local options = { update_in_insert = true, signs = false, virtual_text = false, virtual_lines = false }
  vim.diagnostic.config(vim.tbl_extend("error", options, { [HANDLER] = true }), source)
  vim.api.nvim_create_autocmd({ "WinResized", "InsertLeave" }, {
    group = vim.api.nvim_create_augroup("ampersat.notices." .. buf, {}),
    callback = function()
      if not vim.api.nvim_buf_is_loaded(buf) then
        return true
      end
      vim.diagnostic.show(source, buf)
    end,
  })
end

return M
