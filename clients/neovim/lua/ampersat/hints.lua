--- Redraws inlay hints that change without an edit. Neovim draws them once for each version of a buffer, but the token
--- total also changes when the server gathers the context again.
local M = {}

--- @type table<integer, {version: integer, labels: string[]}> the last answer for each buffer
local shown = {}

--- Handles `textDocument/inlayHint`.
--- @param hints? lsp.InlayHint[]
--- @param context lsp.HandlerContext
function M.handle(fault, hints, context)
  local before = shown[context.bufnr]
  local labels = vim.tbl_map(function(hint)
    return hint.label
  end, hints or {})
  shown[context.bufnr] = { version = context.version, labels = labels }
  vim.lsp.handlers["textDocument/inlayHint"](fault, hints, context)
  if before and before.version == context.version and not vim.deep_equal(before.labels, labels) then
    -- This clears the hints and requests them again. The next answer has the same labels, so it does not loop.
    vim.lsp.handlers["workspace/inlayHint/refresh"](nil, nil, context)
  end
end

return M
