--- Sends the text of code buffers to the server without attaching the LSP client to them, since attaching would take
--- over `K`, 'omnifunc' and 'tagfunc'.
local M = {}

--- A larger buffer is sent only while it has unsaved changes; otherwise the server reads the disk.
local MAX_SAVED_BYTES = 2000000

--- @param buf integer
--- @return boolean
function M.is_code(buf)
  return vim.api.nvim_buf_is_loaded(buf)
    and vim.bo[buf].buftype == ""
    and not vim.b[buf].ampersat_report
    and not vim.api.nvim_buf_get_name(buf):find("^%a[%w+.-]+://")
    and not require("ampersat.documents").language(buf)
end

--- @param buf integer
--- @return string
function M.uri(buf)
  return vim.api.nvim_buf_get_name(buf) == "" and ("untitled:Untitled-%d"):format(buf) or vim.uri_from_bufnr(buf)
end

--- @param buf integer
--- @return boolean
local function is_worth_sending(buf)
  if not M.is_code(buf) or vim.bo[buf].modified then
    return M.is_code(buf)
  end
  local bytes = vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf))
  return vim.bo[buf].buflisted and vim.api.nvim_buf_get_name(buf) ~= "" and bytes <= MAX_SAVED_BYTES
end

--- Returns a change that covers only the lines that differ, so the server knows where the user has been editing.
--- @param old string[]
--- @param new string[]
--- @return lsp.TextDocumentContentChangeEvent? change nil if they are the same
local function difference(old, new)
  local shorter, head, tail = math.min(#old, #new), 0, 0
  while head < shorter and old[head + 1] == new[head + 1] do
    head = head + 1
  end
  while head + tail < shorter and old[#old - tail] == new[#new - tail] do
    tail = tail + 1
  end
  if head < math.max(#old, #new) then
    local range = { start = { line = head, character = 0 }, ["end"] = { line = #old - tail, character = 0 } }
    local text = table.concat(new, "\n", head + 1, #new - tail)
    return { range = range, text = head + tail < #new and text .. "\n" or "" }
  end
end

--- @class ampersat.OpenFile
--- @field version integer
--- @field sent? integer the last version that the server was told of; writing a buffer changes only `version`
--- @field lines? string[] nil if the buffer is not valid UTF-8, which JSON cannot carry

--- @param client vim.lsp.Client
--- @param uri string
--- @param old? ampersat.OpenFile
--- @param buf? integer nil if it is closed
--- @return ampersat.OpenFile?
local function update(client, uri, old, buf)
  local version = buf and vim.api.nvim_buf_get_changedtick(buf)
  if old and old.version == version then
    return old
  end
  local lines = buf and vim.api.nvim_buf_get_lines(buf, 0, -1, true)
  local text = lines and table.concat(lines, "\n") .. "\n"
  lines = text and require("ampersat.utf8").is_valid(text) and lines or nil
  local before, document = old and old.lines, { uri = uri, version = version }
  local sent = lines and version
  if before and lines then
    -- The server treats a lone CR as a line break, so its line numbers would differ. Send the whole text in that case.
    local regular = not table.concat(before):find("\r", 1, true)
    local change = difference(before, lines)
    if change then
      local changes = { regular and change or { text = text } }
      client:notify("textDocument/didChange", { textDocument = document, contentChanges = changes })
    else
      sent = old.sent
    end
  elseif lines then
    document.languageId, document.text = vim.bo[buf].filetype, text
    client:notify("textDocument/didOpen", { textDocument = document })
  elseif before then
    client:notify("textDocument/didClose", { textDocument = { uri = uri } })
  end
  return buf and { version = version, sent = sent, lines = lines }
end

--- @param client vim.lsp.Client
--- @param known table<string, ampersat.OpenFile> what this server has been sent, by URI; updated in place
--- @return string[] uris of the open files, the most recently visited first
function M.sync(client, known)
  local uris = {}
  for _, buf in ipairs(require("ampersat.focus").by_visit(vim.tbl_filter(is_worth_sending, vim.api.nvim_list_bufs()))) do
    table.insert(uris, 1, M.uri(buf))
    known[uris[1]] = update(client, uris[1], known[uris[1]], buf)
  end
  for uri, old in pairs(known) do
    if not vim.list_contains(uris, uri) then
      known[uri] = update(client, uri, old)
    end
  end
  return uris
end

return M
