--- Expands the mentions in another tool's prompt when it is written.
local server = require("ampersat.server")

local M = {}

--- Neovim would ask for these edits itself, but not while the server starts, and it waits only for a second.
--- @param buf integer
local function expand(buf)
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    reason = vim.lsp.protocol.TextDocumentSaveReason.Manual,
  }
  local edits = server.ask("textDocument/willSaveWaitUntil", params, buf)
  if type(edits) == "table" then
    vim.lsp.util.apply_text_edits(edits, buf, server.clients({ bufnr = buf })[1].offset_encoding)
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  vim.api.nvim_create_autocmd("BufWritePre", {
    group = group,
    buffer = buf,
    callback = function()
      expand(buf)
    end,
  })
end

return M
