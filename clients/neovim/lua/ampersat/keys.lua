--- Defines the `<Plug>` mappings and the default keys. A default key never replaces one of the user's mappings.
local M = {}

--- Each of these runs the subcommand of its name, with a space for the hyphen.
local COMMANDS = {
  new = "new chat about this file or selection",
  add = "add this file or selection to the chat",
  chats = "earlier chats",
  send = "send the draft",
  stop = "stop the reply",
  explain = "show what would be sent",
  details = "show what this turn sent",
  retry = "ask for another reply, from any model",
  continue = "finish the incomplete reply",
  turns = "go to a turn",
  render = "switch the rendered view on or off",
  copy = "copy the assembled prompt",
  model = "pick a model",
  answer = "answer the agent's request",
  ["agent-mode"] = "pick the agent's mode",
  ["agent-model"] = "pick the agent's model",
  expand = "rewrite this prompt's mentions as paths or text",
  apply = "review and apply this block, or else this reply",
  ["apply-all"] = "review and apply all of this reply",
  ["copy-block"] = "copy this block",
  undo = "undo the last change that was applied",
  rerun = "run the failed command again",
  rewrite = "rewrite the selection, or draft the commit message",
  followup = "reopen the chat of the last rewrite",
}

local MOTIONS = { ["next-block"] = { 1, "next code block" }, ["previous-block"] = { -1, "previous code block" } }

--- A review cannot be used without keys, so each action gets the first of its keys that the user has not mapped.
local REVIEW = {
  accept = { "apply what is kept", { "<CR>", "a", "g<CR>" } },
  cancel = { "cancel the review", { "q", "ZQ", "gq" } },
  revise = { "cancel the review and write a follow-up", { "r", "i", "gR" } },
  ["skip-hunk"] = { "skip or keep this hunk", { "x", "s", "dh" } },
  ["skip-file"] = { "skip or keep this file", { "X", "S", "dH" } },
  context = { "show or hide the unchanged lines", { "o", "O", "zi" } },
  ["next-hunk"] = { "next hunk", { "]c", "]h", "J" } },
  ["previous-hunk"] = { "previous hunk", { "[c", "[h", "K" } },
  ["next-file"] = { "next file", { "<Tab>", "]f", "]]" } },
  ["previous-file"] = { "previous file", { "<S-Tab>", "[f", "[[" } },
}

--- @param name string
--- @return string
local function plug(name)
  return ("<Plug>(ampersat-%s)"):format(name)
end

--- @type table<string, string>
local descriptions = {}

local function define(modes, name, description, run, is_expression)
  descriptions[name] = "Ampersat: " .. description
  vim.keymap.set(modes, plug(name), run, { desc = descriptions[name], expr = is_expression })
end

function M.define_plugs()
  for name, description in pairs(COMMANDS) do
    define({ "n", "x", "i" }, name, description, function()
      local lines
      if vim.fn.mode():find("[vV\22]") then
        local from, to = vim.fn.line("v"), vim.fn.line(".")
        lines = { math.min(from, to), math.max(from, to) }
        vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
      end
      require("ampersat.commands").run(vim.split(name, "-", { plain = true }), lines)
    end)
  end
  for name, motion in pairs(MOTIONS) do
    define({ "n", "x", "o" }, name, motion[2], function()
      require("ampersat.blocks").jump(motion[1])
    end)
  end
  for name, action in pairs(REVIEW) do
    define("n", name, action[1], function()
      require("ampersat.review").act(name)
    end)
  end
  define("n", "undo-typing", "undo your own last change, also while a reply streams", function()
    return require("ampersat.own_undo").keys()
  end, true)
  define("n", "close", "close the small chat", function()
    require("ampersat.small_chat").close()
  end)
end

--- @param buf integer
--- @param mode string
--- @return vim.api.keyset.get_keymap[] mappings the buffer's own first
local function mappings(buf, mode)
  return vim.list_extend(vim.api.nvim_buf_get_keymap(buf, mode), vim.api.nvim_get_keymap(mode))
end

--- Whether a mapping of `key` in the current buffer would hide or delay another.
--- @param key string
--- @param mode string
--- @return boolean
local function is_taken(key, mode)
  return vim.iter(mappings(0, mode)):any(function(mapping)
    return vim.startswith(vim.keycode(mapping.lhs), vim.keycode(key))
  end)
end

local function is_taken_in_buffer(key, mode)
  return vim.fn.maparg(key, mode, false, true).buffer == 1
end

local function is_taken_globally(key, mode)
  return vim.fn.mapcheck(key, mode) ~= ""
end

--- @param modes string
--- @param key string
--- @param name string
--- @param taken fun(key: string, mode: string): boolean
--- @param buf? integer the current buffer, for a local mapping
local function map(modes, key, name, taken, buf)
  for mode in modes:gmatch(".") do
    if not taken(key, mode) and vim.fn.hasmapto(plug(name), mode) == 0 then
      vim.keymap.set(mode, key, plug(name), { buffer = buf, desc = descriptions[name] })
    end
  end
end

--- @return boolean
local function wants_defaults()
  return require("ampersat.config").get().keys
end

function M.map_global()
  if wants_defaults() then
    map("nx", "<Leader>aa", "new", is_taken_globally)
    map("nx", "<Leader>af", "add", is_taken_globally)
    map("n", "<Leader>ac", "chats", is_taken_globally)
    map("nx", "<Leader>ar", "rewrite", is_taken_globally)
    map("n", "<Leader>au", "undo", is_taken_globally)
    map("n", "<Leader>ay", "answer", is_taken_globally)
  end
end

--- @param buf integer
function M.map_chat(buf)
  if wants_defaults() then
    vim.api.nvim_buf_call(buf, function()
      -- Neovim's Markdown plugin maps gO to a list of headings, which in a chat all say "You".
      if vim.fn.maparg("gO", "n", false, true).desc == "Show an Outline of the current buffer" then
        pcall(vim.keymap.del, "n", "gO", { buffer = buf })
      end
      map("n", "<CR>", "send", is_taken_in_buffer, buf)
      map("i", "<C-s>", "send", is_taken_in_buffer, buf)
      map("n", "<C-c>", "stop", is_taken_in_buffer, buf)
      map("n", "gO", "turns", is_taken_in_buffer, buf)
      map("n", "u", "undo-typing", is_taken, buf)
      map("n", "ga", "apply", is_taken, buf)
      map("n", "gA", "apply-all", is_taken, buf)
      map("n", "gy", "copy-block", is_taken, buf)
      map("n", "g!", "rerun", is_taken, buf)
      map("n", "g?", "details", is_taken, buf)
      map("n", "gR", "retry", is_taken, buf)
      map("n", "g.", "continue", is_taken, buf)
      map("n", "gM", "render", is_taken, buf)
      map("nxo", "]c", "next-block", is_taken, buf)
      map("nxo", "[c", "previous-block", is_taken, buf)
    end)
  end
end

--- @param buf integer the current buffer
function M.map_review(buf)
  for name, action in pairs(REVIEW) do
    for _, key in ipairs(action[2]) do
      map("n", key, name, is_taken, buf)
    end
  end
end

--- @param buf integer the current buffer
--- @return string? key the one that closes the small chat
function M.map_small_chat(buf)
  if wants_defaults() then
    map("n", "q", "close", is_taken, buf)
  end
  return M.key("close", buf)
end

--- @param buf integer
function M.unmap_small_chat(buf)
  if M.key("close", buf) == "q" then
    pcall(vim.keymap.del, "n", "q", { buffer = buf })
  end
end

--- @param name string
--- @param buf integer
--- @param mode? string by default, Normal mode
--- @return string? key the one that runs a `<Plug>` mapping in a buffer, such as `<CR>`
function M.key(name, buf, mode)
  local mapping = vim.iter(mappings(buf, mode or "n")):find(function(each)
    return each.rhs == plug(name)
  end)
  return mapping and (mapping.lhs:gsub(" ", "<Space>"))
end

--- @param name string
--- @return string hint such as `<CR> send`, if the current buffer has a key for it
function M.hint(name)
  local inserting = vim.fn.mode() == "i"
  local key, normal = inserting and M.key(name, 0, "i"), M.key(name, 0)
  key = key or normal and (inserting and "<Esc>" or "") .. normal
  return key and ("%s %s"):format(key, name) or ""
end

return M
