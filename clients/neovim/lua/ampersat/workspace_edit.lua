--- Applies the server's edits to the project's files, and saves them afterwards.
---
--- Neovim's own handler checks the version of the first file only, and reports success for an edit that it dropped. It
--- also closes the windows of a deleted file, saves a renamed one, and prints messages that cause hit-enter prompts.
local documents = require("ampersat.documents")
local editor_state = require("ampersat.editor_state")
local files = require("ampersat.files")
local json = require("ampersat.json")

local M = {}

--- @param uri string
--- @return string
local function name_of(uri)
  return vim.fn.fnamemodify(vim.uri_to_fname(uri), ":~:.")
end

--- Raises an error if a step cannot be made safely.
--- @param client vim.lsp.Client
--- @param step lsp.TextDocumentEdit|lsp.CreateFile|lsp.RenameFile|lsp.DeleteFile
local function check(client, step)
  local uri = step.textDocument and step.textDocument.uri or step.newUri or step.uri
  local buf, problem = documents.find(uri), nil
  if step.kind == "create" or step.kind == "rename" then
    problem = buf and vim.bo[buf].modified and "has unsaved text"
  elseif buf and step.textDocument then
    local sent = client.attached_buffers[buf] and vim.lsp.util.buf_versions[buf] or editor_state.version(client, buf)
    problem = not vim.bo[buf].modifiable and "is not modifiable"
      or files.is_completing(buf) and "has a completion menu open"
      or not sent and vim.bo[buf].modified and "has unsaved text that is not valid UTF-8"
      or (sent or 0) > (step.textDocument.version or math.huge) and "has just changed"
  end
  if problem then
    error(("%s %s"):format(name_of(uri), problem), 0)
  end
end

--- @param client vim.lsp.Client
--- @param step lsp.TextDocumentEdit
local function edit_text(client, step)
  local buf = files.load(step.textDocument.uri)
  vim.bo[buf].buflisted = true
  require("ampersat.undo_step")(buf, function()
    -- Changing a read-only buffer shows a warning and pauses. Saving it reports the same.
    local readonly = vim.bo.readonly
    vim.bo.readonly = false
    vim.lsp.util.apply_text_edits(step.edits, buf, client.offset_encoding)
    if vim.api.nvim_buf_line_count(buf) == 1 and vim.fn.getline(1) == "" then
      -- Otherwise a file that has lost all its text is written as one empty line.
      vim.api.nvim_buf_set_lines(buf, 0, -1, true, {})
    end
    vim.bo.readonly = readonly
  end)
end

--- @param client vim.lsp.Client
--- @param edit lsp.WorkspaceEdit
local function apply(client, edit)
  local steps = edit.documentChanges or {}
  for uri, edits in pairs(edit.changes or {}) do
    table.insert(steps, { textDocument = { uri = uri }, edits = edits })
  end
  for _, step in ipairs(steps) do
    files.reload_clean({ step.textDocument and documents.find(step.textDocument.uri) })
  end
  editor_state.report(client)
  for _, step in ipairs(steps) do
    check(client, step)
  end
  for _, step in ipairs(steps) do
    if step.kind == "create" then
      files.create(step.uri)
    elseif step.kind == "rename" then
      files.rename(step.oldUri, step.newUri)
    elseif step.kind == "delete" then
      files.delete(step.uri)
    else
      edit_text(client, step)
    end
  end
end

--- Handles `workspace/applyEdit`.
--- @param params lsp.ApplyWorkspaceEditParams
--- @param context lsp.HandlerContext
--- @return lsp.ApplyWorkspaceEditResult
function M.handle(_, params, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  local applied, fault = pcall(apply, client, json.without_nulls(params).edit)
  editor_state.report(client)
  return { applied = applied, failureReason = fault }
end

--- Handles `ampersat/changed`.
--- @param params {chat?: string, clean: string[], reveal?: {uri: string, line: integer}}
--- @param context lsp.HandlerContext
function M.handle_changed(_, params, context)
  json.without_nulls(params)
  -- The server writes a file itself if an editor might not keep its bytes.
  files.reload_clean()
  local failures = {}
  for _, uri in ipairs(require("ampersat.config").get().save and params.clean or {}) do
    local buf = documents.find(uri)
    local fault = buf and files.save(buf)
    if fault then
      table.insert(failures, ("%s (%s)"):format(name_of(uri), fault))
    end
  end
  if params.reveal then
    local buf = files.load(params.reveal.uri)
    require("ampersat.windows").reveal(buf, params.reveal.line + 1)
    require("ampersat.rewrite").note_change(params.chat, buf, params.reveal.line + 1)
  end
  editor_state.report(assert(vim.lsp.get_client_by_id(context.client_id)))
  if #failures > 0 then
    require("ampersat.say")(("changed but not saved: %s; use :write"):format(table.concat(failures, ", ")), "WARN")
  end
  return vim.NIL
end

return M
