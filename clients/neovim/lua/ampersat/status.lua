--- Stores a chat's status in `b:ampersat_status`, and shows it in the chat's window bar.
local M = {}

M.WINBAR = "%{%v:lua.require'ampersat.status'.winbar()%}"

--- @class ampersat.Status
--- @field text string the whole status as one line
--- @field model? string
--- @field tokens? integer
--- @field budget? integer
--- @field refused? boolean
--- @field sending? boolean

--- @param buf integer
--- @param status ampersat.Status
local function show(buf, status)
  vim.b[buf].ampersat_status = status
  vim.api.nvim_exec_autocmds("User", { pattern = "AmpersatStatus", modeline = false, data = { buf = buf } })
  vim.cmd.redrawstatus({ bang = true })
end

--- Handles `ampersat/status`.
--- @param params ampersat.Status|{uri: string}
function M.handle(_, params)
  local buf = require("ampersat.documents").find(params.uri)
  if buf then
    show(buf, params)
  end
end

--- @param buf integer
function M.stopped(buf)
  show(buf, { text = "the server is not running" })
end

--- @return string
function M.winbar()
  local status = vim.b.ampersat_status or { text = "Ampersat" }
  local colour = status.refused and "AmpersatRefused" or status.sending and "AmpersatSending" or "AmpersatStatus"
  local hint = require("ampersat.keys").hint(status.sending and "stop" or "send")
  local fits = vim.fn.strdisplaywidth(status.text .. hint) + 4 <= vim.api.nvim_win_get_width(0)
  local for_bar = require("ampersat.text").for_bar
  return ("%%#%s# %s%%<%%=%%#AmpersatHint#%s "):format(colour, for_bar(status.text), for_bar(fits and hint or ""))
end

return M
