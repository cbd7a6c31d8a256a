--- Tells a server the text of code buffers. Attaching to them would take over `K`, 'omnifunc' and 'tagfunc'.
local M = {}

--- A larger buffer is sent only while it has changes; otherwise the server reads the disk.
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

--- @param buf integer
--- @return string? text nil if it is not UTF-8, as in a binary file, which JSON cannot carry
local function text_of(buf)
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), "\n") .. "\n"
  return require("ampersat.utf8").is_valid(text) and text or nil
end

--- @param client vim.lsp.Client
--- @param versions table<string, integer> what this server has been sent, by URI; it is brought up to date
--- @return string[] uris of the open files, the most recently visited first
function M.sync(client, versions)
  local uris, open = {}, {}
  for _, buf in ipairs(require("ampersat.focus").by_visit(vim.tbl_filter(is_worth_sending, vim.api.nvim_list_bufs()))) do
    local uri, version = M.uri(buf), vim.api.nvim_buf_get_changedtick(buf)
    local text = versions[uri] ~= version and text_of(buf)
    if text and versions[uri] then
      local document = { uri = uri, version = version }
      client:notify("textDocument/didChange", { textDocument = document, contentChanges = { { text = text } } })
    elseif text then
      local document = { uri = uri, version = version, languageId = vim.bo[buf].filetype, text = text }
      client:notify("textDocument/didOpen", { textDocument = document })
    end
    if text ~= nil then
      versions[uri], open[uri] = version, true
      table.insert(uris, 1, uri)
    end
  end
  for uri in pairs(versions) do
    if not open[uri] then
      versions[uri] = nil
      client:notify("textDocument/didClose", { textDocument = { uri = uri } })
    end
  end
  return uris
end

return M
