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

--- @param buf integer one that is visible in this tab page
--- @return integer win the current window if it shows the buffer
function M.of(buf)
  return buf == vim.api.nvim_get_current_buf() and vim.api.nvim_get_current_win() or vim.fn.bufwinid(buf)
end

--- @param win integer
function M.to_end(win)
  vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(win)), vim.v.maxcol })
end

--- Puts a line in view in a code window. The focus stays where it is.
--- @param buf integer
--- @param line? integer one-based
--- @return integer win
function M.reveal(buf, line)
  local win = M.showing(buf)
    or window_with(holds_code)
    or vim.api.nvim_open_win(buf, false, { split = "left", win = -1 })
  vim.bo[buf].buflisted = true
  vim.api.nvim_win_call(win, function()
    if vim.api.nvim_get_current_buf() ~= buf then
      vim.cmd.buffer({ buf, mods = { hide = true, silent = true } })
    end
    if line then
      local in_view = line >= vim.fn.line("w0") and line <= vim.fn.line("w$")
      vim.cmd(("normal! %dG^zv%s"):format(line, in_view and "" or "zz"))
    end
  end)
  return win
end

--- Shows a chat beside the code, in place of any other chat, with the cursor at its end.
--- @param buf integer
function M.enter_chat(buf)
  vim.bo[buf].buflisted = true
  enter(buf, function(shown)
    local blank = vim.api.nvim_buf_get_name(shown) == "" and vim.bo[shown].buftype == "" and not vim.bo[shown].modified
    return is_chat(shown) or blank
  end, require("ampersat.config").get().split)
  M.to_end(0)
end

--- @param uri string
function M.open_chat(uri)
  M.enter_chat(load(uri))
end

--- Shows a report below the chat, in place of any other report. `q` closes it.
--- @param buf integer
function M.enter_report(buf)
  local origin = vim.api.nvim_get_current_win()
  origin = vim.b.ampersat_report or origin
  vim.cmd.stopinsert()
  enter(buf, function(shown)
    return vim.b[shown].ampersat_report
  end, vim.fn.win_gettype() == "" and "belowright split" or "botright split")
  vim.b[buf].ampersat_report = origin
  vim.bo[buf].buflisted, vim.bo[buf].bufhidden, vim.bo[buf].swapfile = false, "wipe", false
  vim.keymap.set("n", "q", function()
    vim.cmd.quit()
    vim.fn.win_gotoid(origin)
  end, { buffer = buf, nowait = true, desc = "Ampersat: close the report" })
end

--- @param uri string
function M.open_report(uri)
  local buf = load(uri)
  M.enter_report(buf)
  vim.cmd("silent edit!")
  vim.bo[buf].buflisted, vim.bo[buf].modifiable = false, false
end

--- Shows a chat beside the code, ready for typing in its draft, and a file or a report in a window of its own kind.
--- @param params lsp.ShowDocumentParams
--- @return lsp.ShowDocumentResult
function M.show(params)
  if params.external or not vim.startswith(params.uri, "file:") then
    return { success = vim.ui.open(params.uri) ~= nil }
  end
  local buf, line = load(params.uri), params.selection and params.selection.start.line + 1
  if is_chat(buf) then
    M.enter_chat(buf)
    if params.selection then
      vim.cmd.startinsert({ bang = true })
    end
  elseif params.takeFocus ~= false and params.uri:find("/state/projects/[^/]+/") then
    M.open_report(params.uri)
  else
    local win = M.reveal(buf, line)
    if params.takeFocus ~= false then
      vim.api.nvim_set_current_win(win)
    end
  end
  return { success = true }
end

--- Handles `window/showDocument`. Neovim's own handler would put the document in the chat's window.
--- @param params lsp.ShowDocumentParams
function M.handle_show_document(_, params)
  return M.show(require("ampersat.json").without_nulls(params))
end

return M
