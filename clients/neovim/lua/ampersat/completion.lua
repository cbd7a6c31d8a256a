--- Opens Neovim's completion menu inside a mention or a slash command, unless a completion plugin is loaded.
local typing = require("ampersat.typing")

local M = {}

local PAUSE_MS = 800

--- @return string? name
function M.plugin()
  return vim.iter({ "blink.cmp", "cmp", "mini.completion", "coq" }):find(function(name)
    return package.loaded[name] ~= nil
  end)
end

--- Whether a completion menu is open. Editing the buffer while it is open would destroy text.
--- @param buf integer
--- @return boolean
function M.is_open(buf)
  if buf ~= vim.api.nvim_get_current_buf() then
    return false
  end
  local blink, cmp = package.loaded["blink.cmp"], package.loaded["cmp"]
  return vim.fn.complete_info({ "mode" }).mode ~= ""
    or type(blink) == "table" and blink.is_visible() == true
    or type(cmp) == "table" and cmp.visible() == true
end

--- Closes any completion menu, and keeps the text as it is.
function M.close()
  local blink, cmp = package.loaded["blink.cmp"], package.loaded["cmp"]
  if type(blink) == "table" then
    blink.hide()
  end
  if type(cmp) == "table" then
    cmp.close()
  end
  if vim.fn.complete_info({ "mode" }).mode ~= "" then
    vim.api.nvim_feedkeys(vim.keycode("<C-x><C-z>"), "in", false)
  end
end

--- @return string
local function before_cursor()
  return vim.api.nvim_get_current_line():sub(1, vim.api.nvim_win_get_cursor(0)[2])
end

--- @return boolean whether the cursor is in a mention or a slash command
local function is_completing_ours()
  local text = before_cursor()
  return (text:find("@%S*$") or text:find('@.?"[^"]*$') or text:find("^/[^%s/]*$")) ~= nil
end

--- Closes a menu that holds a reply up for nothing: one with no matches left, or one that opened by itself on an
--- ordinary word at which the user has paused.
function M.give_way()
  local is_empty = vim.fn.complete_info({ "mode" }).mode == "eval" and vim.fn.pumvisible() == 0
  local is_chosen = vim.fn.complete_info({ "selected" }).selected >= 0
  if is_empty or (not is_completing_ours() and not is_chosen and typing.has_paused(PAUSE_MS)) then
    M.close()
  end
end

--- @param item lsp.CompletionItem
--- @return table
local function menu_item(item)
  -- `equal` keeps the server's fuzzy matches in the menu until its next answer comes.
  return { word = item.textEdit and item.textEdit.newText or item.label, equal = 1, kind = "" }
end

--- @param buf integer
local function offer(buf)
  local wanted, text = require("ampersat.config").get().completion, before_cursor()
  local client = require("ampersat.server").clients({ bufnr = buf })[1]
  if not client or wanted == false or (wanted == nil and M.plugin()) then
    return
  end
  if vim.fn.mode() == "i" and is_completing_ours() then
    -- Without noinsert, the first match is inserted, and whatever is typed next is appended to it.
    vim.bo[buf].completeopt = "menuone,noinsert,popup"
    vim.lsp.completion.enable(true, client.id, buf, { convert = menu_item })
    vim.lsp.completion.get()
  elseif vim.fn.complete_info({ "mode" }).mode == "eval" then
    vim.fn.complete(#text + 1, {})
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local typed, previous = false, ""
  vim.api.nvim_create_autocmd("InsertCharPre", {
    group = group,
    buffer = buf,
    callback = function()
      typed = true
    end,
  })
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    group = group,
    buffer = buf,
    callback = function(event)
      local text = before_cursor()
      local closed = event.event == "TextChangedI" and text ~= previous
      -- Reopen the menu after Backspace closes it, and after accepting an unfinished mention such as `@#` or `@src/`.
      if typed or (closed and (vim.startswith(previous, text) or text:find("[/#:>$?!~]$"))) then
        offer(buf)
      end
      if text:find("@>$") then
        vim.tbl_map(require("ampersat.editor_state").report, require("ampersat.server").clients({ bufnr = buf }))
      end
      typed, previous = false, text
    end,
  })
end

return M
