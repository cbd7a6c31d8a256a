--- Sets up the options, keys and autocommands of a chat or prompt buffer. No global option is changed.
local config = require("ampersat.config")
local documents = require("ampersat.documents")

local M = {}

--- @param buf integer
function M.dress_windows(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local options = vim.wo[win][0]
    options.wrap, options.linebreak, options.smoothscroll = true, true, true
    if documents.language(buf) == "ampersat" then
      require("ampersat.folds").enable(win)
    end
    if config.get().winbar and vim.api.nvim_win_get_height(win) > 1 then
      options.winbar = require("ampersat.status").WINBAR
    end
  end
end

--- Neovim would tell the server of a new name only at the next write. The buffer is attached again once it has that
--- name, if it is still a chat's.
--- @param buf integer
--- @param group integer
local function watch_name(buf, group)
  vim.api.nvim_create_autocmd({ "BufFilePre", "BufFilePost" }, {
    group = group,
    buffer = buf,
    callback = function(event)
      if event.event == "BufFilePre" then
        for _, client in ipairs(require("ampersat.server").clients({ bufnr = buf })) do
          vim.lsp.buf_detach_client(buf, client.id)
        end
      elseif not documents.language(buf) then
        vim.b[buf].ampersat_status = nil
      end
    end,
  })
end

--- Does the setup that does not need the server. Calling it again has no effect.
--- @param buf integer
function M.prepare(buf)
  if vim.b[buf].ampersat_prepared then
    return
  end
  vim.b[buf].ampersat_prepared = true
  local group = vim.api.nvim_create_augroup("ampersat." .. buf, {})
  require("ampersat.colours").define()
  require("ampersat.completion").watch(buf, group)
  require("ampersat.hints").watch(buf, group)
  if documents.language(buf) == "ampersat" then
    require("ampersat.keys").map_chat(buf)
    for _, name in ipairs({ "lenses", "folds", "fences", "code_colours", "headings", "rendered", "own_undo" }) do
      require("ampersat." .. name).watch(buf, group)
    end
  else
    require("ampersat.prompts").watch(buf, group)
  end
  if documents.owner(buf) then
    require("ampersat.autosave").watch(buf, group)
    require("ampersat.chat_files").watch(buf, group)
  end
  M.dress_windows(buf)
  vim.api.nvim_create_autocmd("BufWinEnter", {
    group = group,
    buffer = buf,
    callback = function()
      M.dress_windows(buf)
    end,
  })
  watch_name(buf, group)
  vim.api.nvim_create_autocmd("BufUnload", {
    group = group,
    buffer = buf,
    callback = function()
      vim.b[buf].ampersat_prepared, vim.b[buf].ampersat_status = nil, nil
      vim.api.nvim_del_augroup_by_id(group)
    end,
  })
end

--- @param client vim.lsp.Client
--- @param buf integer
function M.connect(client, buf)
  vim.lsp.inlay_hint.enable(true, { bufnr = buf })
  require("ampersat.notices").show_for(client, buf)
  require("ampersat.lenses").refresh(buf)
end

return M
