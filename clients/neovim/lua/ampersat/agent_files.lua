--- Saves the code buffers before an agent's turn, and reloads those whose files it changes.
local editor_state = require("ampersat.editor_state")
local files = require("ampersat.files")

local M = {}

--- Handles `ampersat/save`. The server reports any file that is still unsaved afterwards.
--- @param params {folder: string}
--- @param context lsp.HandlerContext
function M.handle_save(_, params, context)
  local folder = vim.uri_to_fname(params.folder)
  files.reload_clean()
  for _, buf in ipairs(vim.tbl_filter(require("ampersat.open_files").is_code, vim.api.nvim_list_bufs())) do
    local name = vim.api.nvim_buf_get_name(buf)
    if vim.bo[buf].modified and name ~= "" and vim.fs.relpath(folder, vim.fn.resolve(name)) then
      files.save(buf)
    end
  end
  editor_state.report(assert(vim.lsp.get_client_by_id(context.client_id)))
  return vim.NIL
end

--- Reads a buffer's file again if it has changed. Unlike `:edit!`, this can be undone, and detaches no other server.
--- @param buf integer
local function reload(buf)
  local answer = vim.api.nvim_create_autocmd("FileChangedShell", {
    buffer = buf,
    callback = function()
      vim.v.fcs_choice = vim.v.fcs_reason == "deleted" and "" or "edit"
    end,
  })
  vim.cmd(("silent! checktime %d"):format(buf))
  vim.api.nvim_del_autocmd(answer)
end

--- Reloads a buffer and puts its unsaved text back, so that `:write` does not warn that the file has changed.
--- @param buf integer
local function reload_beneath(buf)
  local lines, views = vim.api.nvim_buf_get_lines(buf, 0, -1, true), {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    views[win] = vim.api.nvim_win_call(win, vim.fn.winsaveview)
  end
  reload(buf)
  if not vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buf, 0, -1, true)) then
    vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  end
  for win, view in pairs(views) do
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
end

--- Handles `ampersat/reload`.
--- @param params {uri: string, version: integer}
--- @param context lsp.HandlerContext
function M.handle_reload(_, params, context)
  local client, buf =
    assert(vim.lsp.get_client_by_id(context.client_id)), require("ampersat.documents").find(params.uri)
  editor_state.report(client)
  if buf and editor_state.version(client, buf) == params.version and not files.is_completing(buf) then
    (vim.bo[buf].modified and reload_beneath or reload)(buf)
    editor_state.report(client)
  end
  return vim.NIL
end

return M
