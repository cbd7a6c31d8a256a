--- Automatically saves the chats that Ampersat created in the project's state folder.
local M = {}

local DELAY_MS = 400

--- @type table<integer, table?> when each buffer's file was last written, as far as Neovim knows
local known = {}

--- @param buf integer
--- @return table?
local function written_at(buf)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf))
  return stat and stat.mtime
end

--- @param buf integer one that has just been read or written
function M.note_write(buf)
  known[buf] = written_at(buf)
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local complaint
  M.note_write(buf)

  --- @return string? error a message, if the chat could not be saved
  local function write()
    local on_disk = written_at(buf)
    if on_disk and not vim.deep_equal(on_disk, known[buf]) then
      return "another program changed this chat; keep yours with :write! or take theirs with :edit!"
    end
    -- Skip autocommands, so that a formatter cannot rewrite a reply while it is arriving.
    local saved, fault = pcall(vim.api.nvim_buf_call, buf, function()
      vim.cmd("silent noautocmd lockmarks update")
    end)
    M.note_write(buf)
    return not saved and ("this chat is not saved (%s); use :saveas"):format(fault:match("E%d+[^\n]*") or fault) or nil
  end

  local function save()
    if vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].modified and require("ampersat.documents").owner(buf) then
      local fault = write()
      if fault and fault ~= complaint then
        require("ampersat.say")(fault, "WARN")
      end
      complaint = fault
    end
  end

  vim.bo[buf].swapfile = false
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = require("ampersat.throttle")(DELAY_MS, save),
    on_reload = function()
      M.note_write(buf)
    end,
  })
  vim.api.nvim_create_autocmd("BufWritePost", {
    group = group,
    buffer = buf,
    callback = function()
      M.note_write(buf)
    end,
  })
  -- Commands such as :bdelete and :qall refuse a modified buffer, so save just before any command runs.
  vim.api.nvim_create_autocmd({ "CmdlineLeave", "QuitPre", "VimLeavePre" }, { group = group, callback = save })
  vim.api.nvim_create_autocmd({ "BufLeave", "BufUnload" }, { group = group, buffer = buf, callback = save })
end

return M
