--- Folds a chat by turns, with each reply inside its turn. A closed turn shows its question, and the draft stays open.
local messages = require("ampersat.messages")

local M = {}

local EXPRESSION = "v:lua.require'ampersat.folds'.level()"

--- @return string|integer level for 'foldexpr'
function M.level()
  local layout = messages.layout(vim.api.nvim_get_current_buf())
  local message = layout.at_row[vim.v.lnum - 1]
  if not message then
    return "="
  elseif message.role == "assistant" then
    return ">2"
  end
  return message == layout.messages[#layout.messages] and 0 or ">1"
end

--- @return string line for 'foldtext'
function M.text()
  local message = messages.at(vim.api.nvim_get_current_buf(), vim.v.foldstart - 1) or {}
  local size = ("  %d lines"):format(vim.v.foldend - vim.v.foldstart + 1)
  local words = ("▸ %s: %s"):format(message.title or message.role or "", message.opening or "")
  local text = require("ampersat.text")
  local room = text.width(0) - #size
  words = text.cut(words, room)
  return words .. (" "):rep(room - vim.api.nvim_strwidth(words)) .. size
end

--- @param win integer
function M.enable(win)
  local options = vim.wo[win][0]
  if options.foldexpr ~= EXPRESSION then
    options.foldlevel, options.foldexpr, options.foldmethod = 99, EXPRESSION, "expr"
    options.foldtext = "v:lua.require'ampersat.folds'.text()"
  end
end

--- Neovim does not update folds in Insert mode, where most replies arrive, nor above a change, where a draft may have
--- become a turn. Setting 'foldmethod' does.
--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local known
  vim.api.nvim_create_autocmd({ "InsertLeave", "TextChanged", "WinEnter" }, {
    group = group,
    buffer = buf,
    callback = function(event)
      local count = #messages.layout(buf).messages
      if (count ~= known or event.event ~= "TextChanged") and vim.wo.foldmethod == "expr" then
        vim.wo[0][0].foldmethod = "expr"
      end
      known = count
    end,
  })
end

return M
