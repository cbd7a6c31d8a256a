local M = {}

--- Sets the options. Calling it is optional, and is the same as setting `vim.g.ampersat`.
--- @param options? ampersat.Options
function M.setup(options)
  vim.g.ampersat = options
  local server = package.loaded["ampersat.server"]
  if server then
    server.reconfigure()
  end
end

--- Returns the model, the token total and budget, or the progress of a send. It is empty outside a chat.
--- @param buf? integer by default the current buffer
--- @return string
function M.statusline(buf)
  local status = vim.b[buf or 0].ampersat_status
  return status and status.text or ""
end

return M
