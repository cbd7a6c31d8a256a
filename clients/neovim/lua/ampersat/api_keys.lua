--- Keeps the API keys that were entered in Neovim, and gives them to each server.
local say = require("ampersat.say")

local M = {}

local OWNER_ONLY = tonumber("600", 8)

--- @type table<string, string> the keys that were entered since Neovim started, by provider
local entered = {}

--- @return string
function M.path()
  return vim.fs.joinpath(vim.fn.stdpath("data"), "ampersat-keys.json")
end

--- @return table<string, string>? keys nil if the file is damaged
local function stored()
  if not vim.uv.fs_stat(M.path()) then
    return {}
  end
  local valid, keys = pcall(function()
    return vim.tbl_extend("force", {}, vim.json.decode(table.concat(vim.fn.readfile(M.path()))))
  end)
  return valid and keys or say(("%s cannot be read; correct or delete it"):format(M.path()), "WARN")
end

--- @return table<string, string>
function M.all()
  local keys = vim.tbl_extend("force", stored() or {}, entered)
  return next(keys) and keys or vim.empty_dict()
end

--- @param keys table<string, string>
local function write(keys)
  local scratch = ("%s.%d"):format(M.path(), vim.fn.getpid())
  vim.fn.mkdir(vim.fs.dirname(scratch), "p")
  local file = assert(vim.uv.fs_open(scratch, "w", OWNER_ONLY))
  assert(vim.uv.fs_write(file, vim.json.encode(keys)))
  assert(vim.uv.fs_close(file))
  assert(vim.uv.fs_rename(scratch, M.path()))
end

--- @param provider string
--- @param key string
--- @param on_disk boolean
function M.keep(provider, key, on_disk)
  entered[provider] = key
  for _, client in ipairs(require("ampersat.server").clients()) do
    client:notify("ampersat/keys", { keys = M.all() })
  end
  local keys = on_disk and stored()
  if keys then
    keys[provider] = key
    local written, fault = pcall(write, keys)
    if not written then
      say(("the key is kept only until Neovim exits, since it could not be saved (%s)"):format(fault), "WARN")
    end
  end
end

return M
