--- Neovim draws hints once for each version of a buffer, but a total also changes when the context is read again.
local M = {}

--- @type table<integer, {version: integer, labels: string[]}> the last answer for each buffer
local shown = {}

--- `textDocument/inlayHint`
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
    -- This forgets what was drawn. Its own answer is the same as this one, so it ends there.
    vim.lsp.handlers["workspace/inlayHint/refresh"](nil, nil, context)
  end
end

return M
