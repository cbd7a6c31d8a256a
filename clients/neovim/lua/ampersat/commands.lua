--- The subcommands of `:Ampersat`.
local chats = require("ampersat.chats")
local documents = require("ampersat.documents")
local say = require("ampersat.say")
local server = require("ampersat.server")

local M = {}

--- @return integer? buf the current chat or prompt, or else one that is visible in this tab page
local function target()
  local shown = vim.list_extend({ vim.api.nvim_get_current_buf() }, vim.fn.tabpagebuflist())
  return vim.iter(shown):find(function(buf)
    return documents.language(buf) ~= nil
  end) or say("no chat is visible; start one with :Ampersat new", "WARN")
end

--- @param buf? integer
--- @param name string
--- @param argument? any
local function execute(buf, name, argument)
  local client = buf and server.ready(buf)
  if client then
    local params = { command = "ampersat." .. name, arguments = { vim.uri_from_bufnr(buf), argument } }
    client:request("workspace/executeCommand", params, function(fault)
      if fault then
        say(fault.message, "ERROR")
      end
    end, buf)
  end
end

--- @param id? string
local function choose_model(id)
  local buf = target()
  if id or not buf then
    return execute(buf, "setModel", id)
  end
  local models = server.ask("ampersat/models", vim.empty_dict())
  if models then
    vim.ui.select(models, {
      prompt = "Model",
      kind = "ampersat.models",
      format_item = function(model)
        return ("%s  %s"):format(model.id, model.detail)
      end,
    }, function(model)
      execute(model and buf, "setModel", model and model.id)
    end)
  end
end

--- @param turn? string
local function explain(turn)
  if turn and not turn:find("^%d+$") then
    return say(("%s is not a turn number; give a number, or leave it out to explain the draft"):format(turn), "ERROR")
  end
  execute(target(), "explain", tonumber(turn))
end

--- @type table<string, fun(argument?: string, lines?: ampersat.Lines)>
local SUBCOMMANDS = {
  new = function(_, lines)
    chats.new(lines)
  end,
  add = function(_, lines)
    chats.add(lines)
  end,
  chats = chats.pick,
  model = choose_model,
  explain = explain,
  restart = server.restart,
}
for _, name in ipairs({ "send", "stop", "copy", "expand" }) do
  SUBCOMMANDS[name] = function()
    execute(target(), name)
  end
end

--- @return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(SUBCOMMANDS))
end

--- @param words string[]
--- @param lines? ampersat.Lines
function M.run(words, lines)
  local subcommand = SUBCOMMANDS[words[1] or "new"]
  if not subcommand then
    return say(("%s is not a subcommand; use one of %s"):format(words[1], table.concat(names(), ", ")), "ERROR")
  end
  subcommand(words[2] and table.concat(words, " ", 2), lines)
end

--- @param lead string
--- @param line string the command line up to the cursor
--- @return string[]
function M.complete(lead, line)
  local subcommand, offers = line:match("Amp%a*%s+(%S+)%s"), {}
  if not subcommand then
    offers = names()
  elseif subcommand == "model" then
    for _, model in ipairs(server.ask("ampersat/models", vim.empty_dict()) or {}) do
      table.insert(offers, model.id)
    end
  end
  return vim.tbl_filter(function(offer)
    return vim.startswith(offer, lead)
  end, offers)
end

return M
