--- Shows the code lenses of a chat's replies and blocks, each with the key that runs it. Neovim's own display of
--- lenses is off by default, names no keys, and is cut at the window's edge.
local text = require("ampersat.text")

local M = {}

local DELAY_MS = 150
local namespace = vim.api.nvim_create_namespace("ampersat.lenses")

--- The `<Plug>` mapping and the subcommand that run each command. Any other is run as a code action.
local RUN_BY = {
  ["ampersat.preview"] = { "apply", "apply" },
  ["ampersat.applyAll"] = { "apply-all", "apply all" },
  ["ampersat.review"] = { "apply-all", "apply all" },
  ["ampersat.chooseAnswer"] = { "answer", "answer" },
  ["ampersat.copyBlock"] = { "copy-block", "copy block" },
  ["ampersat.undo"] = { "undo", "undo" },
  ["ampersat.rerun"] = { "rerun", "rerun" },
  ["ampersat.explain"] = { "details", "details" },
  ["ampersat.chooseRetry"] = { "retry", "retry" },
  ["ampersat.chooseModel"] = { "setup", "setup" },
  ["ampersat.continue"] = { "continue", "continue" },
}

--- @class ampersat.Lens: lsp.Command
--- @field line integer one-based
--- @field is_caption boolean whether it says what the model looked up

--- @type table<integer, {version: integer, lenses: ampersat.Lens[]}>
local known = {}

--- @param buf integer
--- @param lens ampersat.Lens
--- @return string?
local function key_for(buf, lens)
  local run_by = RUN_BY[lens.command]
  if lens.is_caption or vim.startswith(lens.title, "Applied") then
    return nil
  elseif run_by then
    return require("ampersat.keys").key(run_by[1], buf) or ":Ampersat " .. run_by[2]
  end
  return "gra"
end

--- Returns the row that a lens hangs below. A reply's buttons come at its end, where the reader is when it ends. A
--- block's hang from the line before it, since 'conceallevel' can hide a fence with all that is attached to it.
--- @param buf integer
--- @param lens ampersat.Lens
--- @return integer row -1 for above the first line
--- @return boolean ends_a_reply
local function anchor(buf, lens)
  local message = require("ampersat.messages").layout(buf).at_row[lens.line - 1]
  if not message then
    return lens.line - 2, false
  elseif message.role == "assistant" and RUN_BY[lens.command] and not lens.is_caption then
    return message.stop - 1, true
  end
  return message.row, false
end

--- Adds a lens to the virtual lines below one row, and starts a new line where it does not fit.
--- @param rows {used: integer, [integer]: table}
--- @param key? string
--- @param title string
--- @param width integer
local function flow(rows, key, title, width)
  local prefix = key and key .. " " or ""
  for index, words in ipairs(text.wrap(title, width - #prefix)) do
    local needed = #prefix + vim.api.nvim_strwidth(words)
    if index > 1 or rows.used + needed > width then
      rows[#rows + 1], rows.used = {}, 0
    end
    local lead = index == 1 and prefix or (" "):rep(#prefix)
    vim.list_extend(rows[#rows], { { lead, "AmpersatKey" }, { words .. "   ", "AmpersatLens" } })
    rows.used = rows.used + needed + 3
  end
end

--- @param buf integer
local function draw(buf)
  local width, by_row = text.narrowest(buf), {}
  for _, lens in ipairs(known[buf].lenses) do
    local row, ends_a_reply = anchor(buf, lens)
    by_row[row] = by_row[row] or { used = math.huge, spaced = ends_a_reply }
    flow(by_row[row], key_for(buf, lens), lens.title, width)
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for row, rows in pairs(by_row) do
    local lines = vim.list_extend(vim.list_slice(rows), rows.spaced and { {} } or {})
    local mark = { virt_lines = lines, virt_lines_above = row < 0, strict = false, invalidate = true }
    -- A diagnostic hangs from the first column, and its remedies come below it.
    vim.api.nvim_buf_set_extmark(buf, namespace, math.max(row, 0), 1, mark)
  end
end

--- Leaves out Send, Stop and the draft's Explain, which the window bar and the code actions offer.
--- @param found lsp.CodeLens[]
--- @return ampersat.Lens[]
local function read(found)
  local lenses = {}
  for _, each in ipairs(found) do
    local lens = vim.tbl_extend("force", each.command, { line = each.range.start.line + 1 })
    local explains = lens.command == "ampersat.explain"
    -- Beside Details, the server's only other lens with this command is the line of look-ups.
    lens.is_caption = explains and not vim.startswith(lens.title, "Details")
    if
      not (lens.command == "ampersat.send" or lens.command == "ampersat.stop" or explains and not lens.arguments[2])
    then
      table.insert(lenses, lens)
    end
  end
  return lenses
end

--- @param buf integer
--- @param on_done? fun()
local function request(buf, on_done)
  local client = vim.api.nvim_buf_is_loaded(buf) and require("ampersat.server").clients({ bufnr = buf })[1]
  if not client then
    return on_done and on_done()
  end
  local version = vim.api.nvim_buf_get_changedtick(buf)
  client:request("textDocument/codeLens", { textDocument = { uri = vim.uri_from_bufnr(buf) } }, function(_, result)
    if type(result) == "table" and vim.api.nvim_buf_is_loaded(buf) and vim.b[buf].changedtick == version then
      known[buf] = { version = version, lenses = read(result) }
      draw(buf)
    end
    return on_done and on_done()
  end, buf)
end

--- @type table<integer, true>
local waiting = {}

--- @param buf integer
function M.refresh(buf)
  if not waiting[buf] then
    waiting[buf] = true
    vim.defer_fn(function()
      waiting[buf] = nil
      request(buf)
    end, DELAY_MS)
  end
end

--- Returns a chat's lenses for one command, from the top down. It waits for the server if the chat has changed.
--- @param buf integer
--- @param command string
--- @return ampersat.Lens[]
function M.with_command(buf, command)
  if not known[buf] or known[buf].version ~= vim.api.nvim_buf_get_changedtick(buf) then
    local done = not require("ampersat.server").ready(buf)
    request(buf, function()
      done = true
    end)
    vim.wait(5000, function()
      return done
    end, 5)
  end
  local lenses = vim.tbl_filter(function(lens)
    return lens.command == command
  end, known[buf] and known[buf].lenses or {})
  table.sort(lenses, function(a, b)
    return a.line < b.line
  end)
  return lenses
end

--- Handles `workspace/codeLens/refresh`.
--- @param context lsp.HandlerContext
function M.handle_refresh(fault, params, context)
  for buf in pairs((vim.lsp.get_client_by_id(context.client_id) or {}).attached_buffers or {}) do
    M.refresh(buf)
  end
  local built_in = vim.lsp.handlers["workspace/codeLens/refresh"]
  return built_in and built_in(fault, params, context) or vim.NIL
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = function()
      M.refresh(buf)
    end,
    on_reload = function()
      M.refresh(buf)
    end,
    on_detach = function()
      known[buf] = nil
    end,
  })
  vim.api.nvim_create_autocmd({ "WinResized", "BufWinEnter" }, {
    group = group,
    callback = function()
      if known[buf] and known[buf].version == vim.api.nvim_buf_get_changedtick(buf) then
        draw(buf)
      end
    end,
  })
end

return M
