--- Runs one language server for each project: starts it, sends it requests, and restarts it after a crash.
local config = require("ampersat.config")
local documents = require("ampersat.documents")
local say = require("ampersat.say")

local M = {}

local PATIENCE_MS = 60000
local MAX_CRASHES, CRASH_WINDOW_SECONDS = 4, 180

--- @type table<string, integer[]> the times of each root's recent crashes
local crashes = {}

--- @param filter? vim.lsp.get_clients.Filter
--- @return vim.lsp.Client[]
function M.clients(filter)
  return vim.tbl_filter(function(client)
    return not client:is_stopped()
  end, vim.lsp.get_clients(vim.tbl_extend("force", filter or {}, { name = "ampersat" })))
end

--- @return table
local function settings()
  local given = config.get().settings
  return next(given) and given or vim.empty_dict()
end

--- How many messages and errors the servers have sent. A command that shows nothing else ends with one of those.
M.message_count = 0

--- Handles `window/showMessage`.
--- @param params lsp.ShowMessageParams
local function show_message(_, params)
  M.message_count = M.message_count + 1
  say(params.message:gsub("^Ampersat: ", ""), ({ "ERROR", "WARN" })[params.type])
end

--- @param root string
--- @param crashed boolean
local function after_exit(root, crashed)
  local orphans = vim.tbl_filter(function(buf)
    return documents.root(buf) == root and #M.clients({ bufnr = buf }) == 0
  end, documents.loaded())
  for _, buf in ipairs(orphans) do
    require("ampersat.status").stopped(buf)
  end
  require("ampersat.review").close_if_orphaned()
  if not crashed then
    return
  end
  crashes[root] = vim.tbl_filter(function(time)
    return os.time() - time < CRASH_WINDOW_SECONDS
  end, crashes[root] or {})
  table.insert(crashes[root], os.time())
  if #crashes[root] < MAX_CRASHES then
    vim.tbl_map(M.attach, orphans)
  else
    say("the server keeps crashing; see :checkhealth ampersat, then use :Ampersat restart", "ERROR")
  end
end

--- @param root string
--- @param buf? integer
--- @return vim.lsp.Client?
local function start(root, buf)
  local program, fault = require("ampersat.program").find()
  if not program then
    vim.notify_once("Ampersat: " .. fault, vim.log.levels.ERROR)
    return nil
  end
  for _, wrong in ipairs(select(2, config.get())) do
    vim.notify_once("Ampersat: " .. wrong, vim.log.levels.WARN)
  end
  local id = vim.lsp.start({
    name = "ampersat",
    cmd = { program, "serve" },
    -- In the project's folder, a `.` or an empty entry in PATH or PYTHONPATH would run the project's own files.
    cmd_cwd = vim.uv.os_homedir(),
    root_dir = root,
    capabilities = {
      workspace = { codeLens = { refreshSupport = true } },
      experimental = { ampersat = { version = 1, review = true, dialogs = true, agents = true } },
    },
    init_options = { settings = settings(), keys = require("ampersat.api_keys").all() },
    get_language_id = function(attached, filetype)
      return documents.language(attached) or filetype
    end,
    handlers = {
      ["ampersat/place"] = require("ampersat.place").handle,
      ["ampersat/status"] = require("ampersat.status").handle,
      ["ampersat/clipboard"] = require("ampersat.clipboard").handle,
      ["ampersat/pile"] = require("ampersat.details").handle,
      ["ampersat/pick"] = require("ampersat.dialogs").handle_pick,
      ["ampersat/input"] = require("ampersat.dialogs").handle_input,
      ["ampersat/storeKey"] = require("ampersat.dialogs").handle_store_key,
      ["ampersat/review"] = require("ampersat.review").handle,
      ["ampersat/changed"] = require("ampersat.workspace_edit").handle_changed,
      ["ampersat/save"] = require("ampersat.agent_files").handle_save,
      ["ampersat/reload"] = require("ampersat.agent_files").handle_reload,
      ["ampersat/commitMessage"] = require("ampersat.commit_message").handle,
      ["workspace/applyEdit"] = require("ampersat.workspace_edit").handle,
      ["workspace/codeLens/refresh"] = require("ampersat.lenses").handle_refresh,
      ["window/showMessage"] = show_message,
      ["textDocument/inlayHint"] = require("ampersat.hints").handle,
      ["window/showDocument"] = require("ampersat.windows").handle_show_document,
    },
    on_init = function(client)
      -- The plugin asks for these edits itself, with more patience than Neovim has.
      client.server_capabilities.textDocumentSync.willSaveWaitUntil = nil
      require("ampersat.editor_state").follow(client)
    end,
    on_attach = require("ampersat.buffer").connect,
    on_exit = function(code, signal)
      vim.schedule(function()
        if vim.v.exiting == vim.NIL then
          -- SIGTERM is how Neovim ends a server on purpose.
          after_exit(root, signal ~= 15 and (code ~= 0 or signal ~= 0))
        end
      end)
    end,
  }, {
    bufnr = buf,
    attach = buf ~= nil,
    reuse_client = function(client)
      return client.name == "ampersat" and client.root_dir == root and not client:is_stopped()
    end,
  })
  return id and vim.lsp.get_client_by_id(id)
end

--- @param buf integer a chat or a prompt
function M.attach(buf)
  require("ampersat.buffer").prepare(buf)
  if #M.clients({ bufnr = buf }) == 0 then
    start(documents.root(buf), buf)
  end
end

--- Returns the client for a buffer's project, after sending it the editor's current state. This blocks until the server
--- has started, so that keys typed meanwhile go to the chat that is about to open and not to the code buffer.
--- @param buf integer
--- @return vim.lsp.Client?
function M.ready(buf)
  local client = M.clients({ bufnr = buf })[1]
  if not client then
    local program, fault = require("ampersat.program").find()
    if not program then
      return say(fault, "ERROR")
    end
    client = start(documents.root(buf), documents.language(buf) and buf or nil)
  end
  vim.wait(PATIENCE_MS, function()
    return not client or client.initialized or client:is_stopped()
  end, 5)
  if not client or not client.initialized or client:is_stopped() then
    return say("the server did not start; see :checkhealth ampersat", "ERROR")
  end
  require("ampersat.editor_state").report(client)
  return client
end

--- Sends a request and waits. On failure, shows it and returns nil.
--- @param client vim.lsp.Client
--- @param method string
--- @param params table
--- @return any
function M.request(client, method, params)
  local response, fault = client:request_sync(method, params, PATIENCE_MS)
  if not response or response.err then
    return say(
      response and response.err.message or ("the server did not answer (%s); try again"):format(fault),
      "ERROR"
    )
  end
  return response.result
end

--- Does the same as `request`, with the server of a buffer's project.
--- @param method string
--- @param params table
--- @param buf? integer by default, the current one
--- @return any
function M.ask(method, params, buf)
  local client = M.ready(buf or vim.api.nvim_get_current_buf())
  return client and M.request(client, method, params)
end

--- Runs one of the server's commands on a buffer, without waiting for it.
--- @param buf integer
--- @param name string without `ampersat.`
--- @param arguments? any[] those after the buffer's URI
--- @return boolean sent
function M.execute(buf, name, arguments)
  local client = M.ready(buf)
  if not client then
    return false
  end
  local is_file = vim.bo[buf].buftype == "" and vim.api.nvim_buf_get_name(buf) ~= ""
  local uri = is_file and vim.uri_from_bufnr(buf) or vim.uri_from_fname(client.root_dir)
  local params = { command = "ampersat." .. name, arguments = { uri, unpack(arguments or {}) } }
  local sent = client:request("workspace/executeCommand", params, function(fault)
    if fault then
      show_message(nil, { message = fault.message, type = vim.lsp.protocol.MessageType.Error })
    end
  end, buf)
  return sent
end

function M.restart()
  crashes = {}
  for _, client in ipairs(M.clients()) do
    for buf in pairs(vim.deepcopy(client.attached_buffers)) do
      vim.lsp.buf_detach_client(buf, client.id)
    end
    client:stop(true)
  end
  vim.tbl_map(M.attach, documents.loaded())
end

function M.reconfigure()
  for _, client in ipairs(M.clients()) do
    client:notify("workspace/didChangeConfiguration", { settings = { ampersat = { settings = settings() } } })
  end
end

return M
