--- Chooses the windows in which chats, reports and files open.
local documents = require("ampersat.documents")
local load = require("ampersat.files").load

local M = {}

--- @param wanted fun(buf: integer): any
--- @return integer? win the current window, or else the first in this tab page, whose buffer is wanted
local function window_with(wanted)
  return vim.iter({ vim.api.nvim_get_current_win(), unpack(vim.api.nvim_tabpage_list_wins(0)) }):find(function(win)
    local ordinary = vim.api.nvim_win_get_config(win).relative == "" and not vim.wo[win].winfixbuf
    return ordinary and wanted(vim.api.nvim_win_get_buf(win)) and true or false
  end)
end

--- @param buf integer
--- @param replaceable fun(buf: integer): any
--- @param split string
local function enter(buf, replaceable, split)
  local win = M.showing(buf) or window_with(replaceable)
  if win then
    vim.api.nvim_set_current_win(win)
  else
    vim.cmd(split)
  end
  vim.cmd.buffer({ buf, mods = { hide = true } })
end

--- @param buf integer
--- @return boolean
local function is_chat(buf)
  return documents.language(buf) == "ampersat"
end

--- @param buf integer
--- @return boolean
local function holds_code(buf)
  return vim.bo[buf].buftype == "" and not documents.language(buf) and not vim.b[buf].ampersat_report
end

--- @param buf integer
--- @return integer? win an ordinary window in this tab page
function M.showing(buf)
  return window_with(function(shown)
    return shown == buf
  end)
end

--- Puts a line in view in a code window. The focus stays where it is.
--- @param buf integer
--- @param line integer one-based
function M.reveal(buf, line)
  local win = M.showing(buf)
    or window_with(holds_code)
    or vim.api.nvim_open_win(buf, false, { split = "left", win = -1 })
  vim.bo[buf].buflisted = true
  vim.api.nvim_win_call(win, function()
    if vim.api.nvim_get_current_buf() ~= buf then
      vim.cmd.buffer({ buf, mods = { hide = true, silent = true } })
    end
    local in_view = line >= vim.fn.line("w0") and line <= vim.fn.line("w$")
    vim.cmd(("normal! %dG^zv%s"):format(line, in_view and "" or "zz"))
  end)
end

--- Shows a chat beside the code, in place of any other chat, with the cursor at its end.
--- @param buf integer
function M.enter_chat(buf)
  vim.bo[buf].buflisted = true
  enter(buf, function(shown)
    local blank = vim.api.nvim_buf_get_name(shown) == "" and vim.bo[shown].buftype == "" and not vim.bo[shown].modified
    return is_chat(shown) or blank
  end, require("ampersat.config").get().split)
  vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(buf), vim.v.maxcol })
end

--- @param uri string
function M.open_chat(uri)
  M.enter_chat(load(uri))
end

--- Opens a report in its own window, which `q` closes.
--- @param uri string
local function open_report(uri)
  local buf = load(uri)
  vim.cmd.stopinsert()
  enter(buf, function(shown)
    return vim.b[shown].ampersat_report
  end, "botright split")
  vim.cmd("silent edit!")
  vim.b[buf].ampersat_report = true
  vim.bo[buf].buflisted, vim.bo[buf].bufhidden = false, "wipe"
  vim.bo[buf].modifiable, vim.bo[buf].swapfile = false, false
  vim.keymap.set("n", "q", function()
    local previous = vim.fn.win_getid(vim.fn.winnr("#"))
    vim.cmd.quit()
    vim.fn.win_gotoid(previous)
  end, { buffer = buf, nowait = true, desc = "Close the report" })
end

--- Handles `ampersat/pile` by opening the Markdown report, which includes the token chart as text.
--- @param params {report: string}
function M.handle_pile(_, params)
  open_report(params.report)
end

--- Handles `window/showDocument`. Neovim's own handler would put the document in the chat's window.
--- @param params lsp.ShowDocumentParams
--- @param context lsp.HandlerContext
function M.handle_show_document(fault, params, context)
  if params.external or not vim.startswith(params.uri, "file:") then
    return vim.lsp.handlers["window/showDocument"](fault, params, context)
  end
  local buf = load(params.uri)
  if is_chat(buf) then
    M.enter_chat(buf)
  elseif params.uri:find("/state/projects/[^/]+/") then
    open_report(params.uri)
  else
    enter(buf, holds_code, "topleft vsplit")
  end
  return vim.lsp.handlers["window/showDocument"](fault, params, context)
end

return M
