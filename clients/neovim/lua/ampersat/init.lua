local M = {}

--- Optional: the same as setting `vim.g.ampersat`.
--- @param options? ampersat.Options
function M.setup(options)
  vim.g.ampersat = options
  local server = package.loaded["ampersat.server"]
  if server then
    server.reconfigure()
  end
end

--- The model, the tokens against the budget and what a send is doing. Empty outside a chat.
--- @param buf? integer by default the current buffer
--- @return string
function M.statusline(buf)
  local status = vim.b[buf or 0].ampersat_status
  return status and status.text or ""
end

return M
