if vim.g.loaded_ampersat then
  return
end
vim.g.loaded_ampersat = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Ampersat needs Neovim 0.11 or later; upgrade Neovim to use it", vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command("Ampersat", function(call)
  require("ampersat.commands").run(call.fargs, call.range > 0 and { call.line1, call.line2 } or nil)
end, {
  nargs = "*",
  range = true,
  desc = "Chat with a model about this project",
  complete = function(lead, line, position)
    return require("ampersat.commands").complete(lead, line:sub(1, position))
  end,
})

local group = vim.api.nvim_create_augroup("ampersat", {})

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost" }, {
  group = group,
  callback = function(event)
    if require("ampersat.documents").language(event.buf) then
      require("ampersat.server").attach(event.buf)
    end
  end,
})

-- The server starts only with the first chat, but commands and selections from before then must be mentionable.
vim.api.nvim_create_autocmd({ "TermOpen", "TermRequest", "TermClose" }, {
  group = group,
  callback = function(event)
    require("ampersat.terminal")[event.event](event)
  end,
})
require("ampersat.focus").watch(group)

require("ampersat.keys").define_plugs()

local function start()
  require("ampersat.keys").map_global()
  for _, buf in ipairs(require("ampersat.documents").loaded()) do
    require("ampersat.server").attach(buf)
  end
end

if vim.v.vim_did_enter == 1 then
  -- A plugin manager that loads this file late calls setup() just afterwards, so wait for that.
  vim.schedule(start)
else
  vim.api.nvim_create_autocmd("VimEnter", { group = group, once = true, callback = start })
end
