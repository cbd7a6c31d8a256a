--- The subcommands of `:Ampersat`.
local blocks = require("ampersat.blocks")
local chat_files = require("ampersat.chat_files")
local chats = require("ampersat.chats")
local documents = require("ampersat.documents")
local say = require("ampersat.say")
local server = require("ampersat.server")
local turns = require("ampersat.turns")

local M = {}

--- @return integer? buf the current chat or prompt, or else one that is visible in this tab page
local function visible()
  local shown = vim.list_extend({ vim.api.nvim_get_current_buf() }, vim.fn.tabpagebuflist())
  return vim.iter(shown):find(function(buf)
    return documents.language(buf) ~= nil
  end)
end

--- @return integer?
local function target()
  return visible() or say("no chat is visible; start one with :Ampersat new", "WARN")
end

--- @param run fun(chat: integer, argument?: string)
--- @return fun(argument?: string)
local function on_chat(run)
  return function(argument)
    local chat = target()
    return chat and run(chat, argument)
  end
end

--- @param buf? integer
--- @param name string
--- @param argument? any
local function execute(buf, name, argument)
  if buf then
    server.execute(buf, name, { argument })
  end
end

local function set_up()
  execute(visible() or vim.api.nvim_get_current_buf(), "chooseModel")
end

--- @param id? string
local function choose_model(id)
  if id then
    return execute(target(), "setModel", id)
  end
  local buf = visible()
  if not buf then
    return set_up()
  end
  local models, picker = server.ask("ampersat/models", vim.empty_dict(), buf), require("ampersat.picker")
  if not models then
    return
  end
  local items = vim.tbl_map(function(model)
    return { id = model.id, label = model.id, detail = model.detail }
  end, models)
  table.insert(items, { label = "Another provider…", detail = "choose a provider, its key and your usual model" })
  picker.choose(
    { title = "Model for this chat", kind = "ampersat.models", search = picker.filter(items) },
    function(item)
      if item and item.id then
        execute(buf, "setModel", item.id)
      elseif item then
        set_up()
      end
    end
  )
end

--- @param turn? string
local function explain(turn)
  if turn and not turn:find("^%d+$") then
    return say(("%s is not a turn number; give a number, or leave it out to explain the draft"):format(turn), "ERROR")
  end
  execute(target(), "explain", tonumber(turn))
end

--- The one word that may follow each of these subcommands.
local MODIFIERS = { apply = "all", copy = "block" }
local AGENT_CHOICES = { "mode", "model" }

--- @param name string a key of `MODIFIERS`
--- @param run fun(chat: integer, modified: boolean)
--- @return fun(word?: string)
local function with_modifier(name, run)
  return function(word)
    if word and word ~= MODIFIERS[name] then
      return say(("%s takes `%s` or nothing, not `%s`"):format(name, MODIFIERS[name], word), "ERROR")
    end
    local chat = target()
    return chat and run(chat, word ~= nil)
  end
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
  apply = with_modifier("apply", blocks.apply),
  copy = with_modifier("copy", function(chat, block)
    if block then
      blocks.copy(chat)
    else
      execute(chat, "copy")
    end
  end),
  rerun = on_chat(blocks.rerun),
  send = on_chat(turns.send),
  turns = on_chat(turns.pick),
  details = on_chat(turns.details),
  retry = on_chat(turns.retry),
  continue = on_chat(turns.continue),
  render = on_chat(require("ampersat.rendered").toggle),
  rename = on_chat(function(chat, title)
    chat_files.rename(vim.uri_from_bufnr(chat), title)
  end),
  delete = on_chat(function(chat)
    chat_files.delete(vim.uri_from_bufnr(chat))
  end),
  setup = set_up,
  key = function(provider)
    execute(visible() or vim.api.nvim_get_current_buf(), "askKey", provider)
  end,
  undo = blocks.undo,
  answer = require("ampersat.question").answer,
  agent = on_chat(function(chat, kind)
    if not vim.list_contains(AGENT_CHOICES, kind) then
      return say("agent takes `mode` or `model`", "ERROR")
    end
    execute(chat, "chooseForAgent", kind)
  end),
  rewrite = function(_, lines)
    require("ampersat.rewrite").start(lines)
  end,
  followup = require("ampersat.rewrite").follow_up,
}
for _, name in ipairs({ "stop", "expand" }) do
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
  elseif MODIFIERS[subcommand] then
    offers = { MODIFIERS[subcommand] }
  elseif subcommand == "agent" then
    offers = AGENT_CHOICES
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
