--- Stores a chat's status in `b:ampersat_status`, and shows it in the chat's window bar.
local text = require("ampersat.text")

local M = {}

local MIN_TITLE = 24

M.WINBAR = "%{%v:lua.require'ampersat.status'.winbar()%}"

--- @class ampersat.Status
--- @field text string the whole status as one line
--- @field title? string the chat's first words
--- @field activity? string what a send is waiting for
--- @field model? string
--- @field tokens? integer
--- @field budget? integer
--- @field refused? boolean
--- @field sending? boolean
--- @field question? ampersat.Question|vim.NIL an agent's open request

--- @param buf integer
--- @param status ampersat.Status
local function show(buf, status)
  vim.b[buf].ampersat_status = status
  vim.api.nvim_exec_autocmds("User", { pattern = "AmpersatStatus", modeline = false, data = { buf = buf } })
  require("ampersat.headings").redraw(buf)
  require("ampersat.question").redraw()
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
  local asks = type(status.question) == "table"
  local colour = status.refused and "AmpersatRefused" or status.sending and "AmpersatSending" or "AmpersatStatus"
  local hint = require("ampersat.keys").hint(asks and "answer" or status.sending and "stop" or "send")
  local room = vim.api.nvim_win_get_width(0) - 2
  local title = type(status.title) == "string" and status.title or ""
  -- The draft's heading has the whole total, so here its last parts give way to the title.
  local state = text.first_parts(status.text, room - #hint - 4 - math.min(#title, MIN_TITLE))
  if state == "" then
    state, title, hint = text.cut(status.text, room), "", ""
  end
  title = text.cut(title, room - vim.api.nvim_strwidth(state) - #hint - 4)
  local gap = title == "" and { "", "%=" } or { "%=", "  " }
  return table.concat({
    "%#AmpersatTitle# " .. text.for_bar(title) .. gap[1],
    ("%%#%s#"):format(colour) .. text.for_bar(state) .. gap[2],
    "%#AmpersatHint#" .. text.for_bar(hint) .. " ",
  })
end

return M
