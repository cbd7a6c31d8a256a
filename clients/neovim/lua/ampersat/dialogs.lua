--- Handles the server's questions. Neovim runs the handler of a request in a coroutine, which waits here for the user.
local picker = require("ampersat.picker")
local typing = require("ampersat.typing")

local M = {}

local PAUSE_MS = 700

--- Also closes a completion menu that the user has left open, which takes a moment.
--- @return boolean
local function is_idle()
  local mode, completion = vim.fn.mode(), require("ampersat.completion")
  if vim.fn.getcmdwintype() ~= "" or mode == "c" or not (mode == "n" or typing.has_paused(PAUSE_MS)) then
    return false
  end
  local has_menu = completion.is_open(vim.api.nvim_get_current_buf())
  completion.close()
  return not has_menu
end

--- Opens a dialog once that takes no keys from somebody who is typing, and returns its answer.
--- @param show fun(answer: fun(value: any))
--- @return any
local function ask(show)
  local thread = coroutine.running()
  vim.schedule(function()
    typing.when(is_idle, function()
      show(function(value)
        assert(coroutine.resume(thread, value))
      end)
    end)
  end)
  return coroutine.yield()
end

--- Handles `ampersat/pick`.
--- @param params {title: string, items: ampersat.Item[]}
--- @return {index: integer}|vim.NIL
function M.handle_pick(_, params)
  local items = require("ampersat.json").without_nulls(params.items)
  for number, item in ipairs(items) do
    item.index = number - 1
  end
  local item = ask(function(answer)
    picker.choose({ title = params.title, kind = "ampersat.pick", search = picker.filter(items) }, answer)
  end)
  return item and { index = item.index } or vim.NIL
end

--- Handles `ampersat/input`.
--- @param params {title: string, prompt: string, secret: boolean}
--- @return {text: string}|vim.NIL
function M.handle_input(_, params)
  local prompt = ("%s. %s: "):format(params.title, (params.prompt:gsub("[.:]$", "")))
  local typed = ask(function(answer)
    if params.secret ~= true then
      return vim.ui.input({ prompt = prompt }, answer)
    end
    -- A plugin's `vim.ui.input` would show the key, and might keep it in a history. CTRL-C raises an error.
    local answered, secret = pcall(vim.fn.inputsecret, prompt)
    vim.cmd("redraw | echo ''")
    answer(answered and secret ~= "" and secret or nil)
  end)
  return typed and { text = typed } or vim.NIL
end

--- Handles `ampersat/storeKey`.
--- @param params {provider: string, key: string}
function M.handle_store_key(_, params)
  local api_keys = require("ampersat.api_keys")
  local items = {
    { label = "In a file that only you can read", detail = vim.fn.fnamemodify(api_keys.path(), ":~") },
    { label = "Only until Neovim exits" },
  }
  local item = ask(function(answer)
    local title = ("Where should the key for %s be kept?"):format(params.provider)
    picker.choose({ title = title, kind = "ampersat.pick", search = picker.filter(items) }, answer)
  end)
  api_keys.keep(params.provider, params.key, item ~= nil and item.label == items[1].label)
  return vim.NIL
end

return M
