--- Reports what only the editor knows: open files, the selection, diagnostics and terminal commands.
local open_files = require("ampersat.open_files")
local utf8 = require("ampersat.utf8")

local M = {}

local DELAY_MS = 200
local MAX_PROBLEMS = 1000
local SEVERITIES = { "error", "warning", "info", "hint" }

--- @class ampersat.Told
--- @field files table<string, ampersat.OpenFile>
--- @field state table<string, any> the last value of each key of `ampersat/editorState`
--- @field commands integer how far this server has been told of the terminal's commands

--- @type table<vim.lsp.Client, ampersat.Told>
local told = setmetatable({}, { __mode = "k" })

--- @return table?
local function selection()
  local buf = require("ampersat.focus").selected
  if not buf or not open_files.is_code(buf) then
    return nil
  end
  return vim.api.nvim_buf_call(buf, function()
    local from, to = vim.fn.getpos("'<"), vim.fn.getpos("'>")
    for _, position in ipairs({ from, to }) do
      position[3] = math.min(position[3], #vim.fn.getline(position[2]) + 1)
    end
    -- The selected lines may have been deleted since.
    local exists, lines = pcall(vim.fn.getregion, from, to, { type = vim.fn.visualmode() })
    local text = exists and utf8.repair(table.concat(lines, "\n"))
    return text and { uri = open_files.uri(buf), first = from[2], last = to[2], text = text } or nil
  end)
end

--- @param uri? string
--- @return table?
local function cursor_in(uri)
  local buf = vim.iter(vim.api.nvim_list_bufs()):find(function(each)
    return open_files.is_code(each) and open_files.uri(each) == uri
  end)
  local win = buf and vim.fn.win_findbuf(buf)[1]
  return buf and { uri = uri, line = win and vim.api.nvim_win_get_cursor(win)[1] or vim.fn.getbufinfo(buf)[1].lnum }
end

--- @return table[]
local function problems()
  local found = vim.tbl_filter(function(diagnostic)
    local buf = diagnostic.bufnr
    return vim.api.nvim_buf_is_valid(buf)
      and vim.api.nvim_buf_get_name(buf) ~= ""
      and not require("ampersat.documents").language(buf)
  end, vim.diagnostic.get())
  table.sort(found, function(a, b)
    if a.severity ~= b.severity then
      return a.severity < b.severity
    end
    return a.bufnr < b.bufnr or (a.bufnr == b.bufnr and a.lnum < b.lnum)
  end)
  return vim.tbl_map(function(diagnostic)
    return {
      uri = vim.uri_from_bufnr(diagnostic.bufnr),
      line = diagnostic.lnum + 1,
      severity = SEVERITIES[diagnostic.severity],
      message = utf8.repair(diagnostic.message),
      source = diagnostic.source or "",
    }
  end, vim.list_slice(found, 1, MAX_PROBLEMS))
end

--- Sends whatever has changed since the last report.
--- @param client vim.lsp.Client
function M.report(client)
  told[client] = told[client] or { files = {}, state = {}, commands = 0 }
  local known, changed = told[client], {}
  local tabs = open_files.sync(client, known.files)
  local state = { tabs = tabs, active = tabs[1] or vim.NIL, selection = selection() or vim.NIL, problems = problems() }
  state.cursor = cursor_in(tabs[1]) or vim.NIL
  for key, value in pairs(state) do
    if not vim.deep_equal(value, known.state[key]) then
      changed[key] = value
    end
  end
  known.state = state
  if next(changed) then
    client:notify("ampersat/editorState", changed)
  end
  local commands
  commands, known.commands = require("ampersat.terminal").since(known.commands)
  for _, command in ipairs(commands) do
    client:notify("ampersat/terminal", command)
  end
end

--- @param client vim.lsp.Client
--- @param buf integer a code buffer
--- @return integer? version the one that the server has, if it has the buffer's text
function M.version(client, buf)
  return vim.tbl_get(told, client, "files", open_files.uri(buf), "sent")
end

local timer = assert(vim.uv.new_timer())

local function report_soon()
  timer:start(DELAY_MS, 0, function()
    vim.schedule(function()
      vim.tbl_map(M.report, require("ampersat.server").clients())
    end)
  end)
end

--- Tells the servers of a save, so that an edit during an agent's turn is not taken for the agent's.
--- @param event {buf: integer}
local function report_saved(event)
  if open_files.is_code(event.buf) and not vim.bo[event.buf].modified then
    for _, client in ipairs(require("ampersat.server").clients()) do
      M.report(client)
      client:notify("textDocument/didSave", { textDocument = { uri = open_files.uri(event.buf) } })
    end
  end
end

--- Reports the editor's state now, and again after every change.
--- @param client vim.lsp.Client
function M.follow(client)
  local group = vim.api.nvim_create_augroup("ampersat.editor_state", {})
  local events = { "BufEnter", "BufDelete", "BufFilePost", "TextChanged", "InsertLeave", "DiagnosticChanged" }
  vim.api.nvim_create_autocmd(events, { group = group, callback = report_soon })
  vim.api.nvim_create_autocmd("FileChangedShellPost", { group = group, callback = report_soon })
  vim.api.nvim_create_autocmd("BufWritePost", { group = group, callback = report_saved })
  vim.api.nvim_create_autocmd("ModeChanged", { group = group, pattern = "[vV\22]*:*", callback = report_soon })
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "AmpersatTerminal", callback = report_soon })
  M.report(client)
end

return M
