--- Loads, saves, creates, renames and deletes project files together with their buffers. It never closes a window.
local M = {}

--- @param uri string
--- @return integer buf loaded
function M.load(uri)
  -- The buffer gets a relative name, as if the user had opened it.
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(vim.uri_to_fname(uri), ":."))
  -- If a swap file exists, this raises E325 but loads the file.
  local _, fault = pcall(vim.cmd, ("silent call bufload(%d)"):format(buf))
  return vim.api.nvim_buf_is_loaded(buf) and buf or error(fault, 0)
end

--- Reloads the unmodified buffers whose files another program has changed, if 'autoread' is on.
--- @param buffers? integer[] by default, all
function M.reload_clean(buffers)
  for _, buf in ipairs(buffers or vim.api.nvim_list_bufs()) do
    local is_clean = require("ampersat.open_files").is_code(buf) and not vim.bo[buf].modified
    if is_clean and vim.go.autoread and vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
      vim.cmd(("silent! checktime %d"):format(buf))
    end
  end
end

--- @param buf integer
--- @return boolean whether a completion is under way in the buffer, which an edit from outside would damage
function M.is_completing(buf)
  return buf == vim.api.nvim_get_current_buf() and vim.fn.complete_info({ "mode" }).mode ~= ""
end

--- Writes a buffer in the format in which it was read. 'fixendofline' would add a line end that the change did not.
--- @param buf integer
--- @return string? error why it was not saved
function M.save(buf)
  local fixes = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  local fault
  vim.api.nvim_buf_call(buf, function()
    fault = select(2, pcall(vim.cmd, "silent update ++p"))
  end)
  vim.bo[buf].fixendofline = fixes
  return vim.bo[buf].modified and (tostring(fault):match("E%d+[^\n]*") or "the write was cancelled") or nil
end

--- Removes a buffer. Its windows show `successor`, or else their alternate file or an empty buffer.
--- @param buf integer
--- @param successor? integer
local function remove_buffer(buf, successor)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      local view, alternate = vim.fn.winsaveview(), vim.fn.bufnr("#")
      local usable = alternate > 0 and alternate ~= buf and require("ampersat.open_files").is_code(alternate)
      local shown = successor or usable and alternate or vim.api.nvim_create_buf(true, false)
      vim.cmd(("silent keepalt hide buffer! %d"):format(shown))
      if successor then
        vim.fn.winrestview(view)
      end
    end)
  end
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end

--- @param path string
local function make_room_for(path)
  if vim.uv.fs_lstat(path) then
    error(("%s exists already"):format(path), 0)
  end
  vim.fn.mkdir(vim.fs.dirname(path), "p")
end

--- Loads a file that has just appeared. A buffer that had its name before would warn that the file was created.
--- @param uri string
--- @return integer
local function load_new(uri)
  local existing = require("ampersat.documents").find(uri)
  if existing then
    vim.api.nvim_buf_call(existing, function()
      vim.cmd("silent edit")
    end)
  end
  local buf = M.load(uri)
  vim.bo[buf].buflisted = true
  return buf
end

--- @param uri string
function M.create(uri)
  local path = vim.uri_to_fname(uri)
  make_room_for(path)
  assert(io.open(path, "wb")):close()
  load_new(uri)
end

--- Renames a file. Text that was unsaved stays unsaved, under the new name.
--- @param old_uri string
--- @param new_uri string
function M.rename(old_uri, new_uri)
  local old, path = require("ampersat.documents").find(old_uri), vim.uri_to_fname(new_uri)
  make_room_for(path)
  assert(vim.uv.fs_rename(vim.uri_to_fname(old_uri), path))
  local new = load_new(new_uri)
  if old and vim.bo[old].modified then
    vim.api.nvim_buf_set_lines(new, 0, -1, true, vim.api.nvim_buf_get_lines(old, 0, -1, true))
  end
  remove_buffer(old or vim.uri_to_bufnr(old_uri), new)
end

--- Deletes a file, or a folder that is empty.
--- @param uri string
function M.delete(uri)
  local path = vim.uri_to_fname(uri)
  local stat = vim.uv.fs_lstat(path)
  if stat and stat.type == "directory" then
    assert(vim.uv.fs_rmdir(path))
    return
  end
  local buf = vim.uri_to_bufnr(uri)
  if stat then
    assert(vim.uv.fs_unlink(path))
  end
  remove_buffer(buf)
end

return M
