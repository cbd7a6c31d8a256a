--- Defines the `<Plug>` mappings and the default keys. A default key never replaces one of the user's mappings.
local M = {}

local PLUGS = {
  new = "new chat about this file or selection",
  add = "add this file or selection to the chat",
  chats = "earlier chats",
  send = "send the draft",
  stop = "stop the reply",
  explain = "show what would be sent",
  copy = "copy the assembled prompt",
  model = "pick a model",
  expand = "rewrite this prompt's mentions as paths or text",
}

--- @param name string
--- @return string
local function plug(name)
  return ("<Plug>(ampersat-%s)"):format(name)
end

function M.define_plugs()
  for name, description in pairs(PLUGS) do
    vim.keymap.set({ "n", "x", "i" }, plug(name), function()
      local lines
      if vim.fn.mode():find("[vV\22]") then
        local from, to = vim.fn.line("v"), vim.fn.line(".")
        lines = { math.min(from, to), math.max(from, to) }
        vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
      end
      require("ampersat.commands").run({ name }, lines)
    end, { desc = "Ampersat: " .. description })
  end
end

--- @param modes string
--- @param key string
--- @param name string
--- @param buf? integer
local function map(modes, key, name, buf)
  for mode in modes:gmatch(".") do
    local taken = buf and vim.fn.maparg(key, mode, false, true).buffer == 1
      or not buf and vim.fn.mapcheck(key, mode) ~= ""
    if require("ampersat.config").get().keys and not taken and vim.fn.hasmapto(plug(name), mode) == 0 then
      vim.keymap.set(mode, key, plug(name), { buffer = buf, desc = "Ampersat: " .. PLUGS[name] })
    end
  end
end

function M.map_global()
  map("nx", "<Leader>aa", "new")
  map("nx", "<Leader>af", "add")
  map("n", "<Leader>ac", "chats")
end

--- @param buf integer
function M.map_chat(buf)
  vim.api.nvim_buf_call(buf, function()
    map("n", "<CR>", "send", buf)
    map("i", "<C-s>", "send", buf)
    map("n", "<C-c>", "stop", buf)
  end)
end

--- @param name string
--- @return string hint such as `<CR> send`, if the current buffer has a key for it in the current mode
function M.hint(name)
  for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(0, vim.fn.mode() == "i" and "i" or "n")) do
    if mapping.rhs == plug(name) then
      return ("%s %s"):format(mapping.lhs, name)
    end
  end
  return ""
end

return M
