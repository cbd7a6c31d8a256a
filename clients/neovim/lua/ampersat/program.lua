--- Finds the `ampersat` program.
local M = {}

local plugin = vim.fs.normalize(debug.getinfo(1, "S").source:sub(2) .. "/../../..", { expand_env = false })

--- @return string? path of the program that installed this plugin, if `ampersat setup neovim` was used
local function installer()
  local found, lines = pcall(vim.fn.readfile, plugin .. "/installed-by")
  return found and lines[1] or nil
end

--- @return string
local function how_to_install()
  local clone = vim.fs.normalize(plugin .. "/../..", { expand_env = false })
  if vim.uv.fs_stat(clone .. "/server/ampersat") then
    return ("run `pipx install %s`"):format(vim.fn.shellescape(clone))
  end
  return "run `pipx install .` in a clone of Ampersat's repository"
end

--- Looks for a bare name only in the absolute folders of PATH. Neovim would also try the current folder, which may be
--- a cloned project: first of all on Windows, and anywhere for a `.` or an empty entry in PATH.
--- @param name string
--- @return string? path
local function locate(name)
  local windows = vim.fn.has("win32") == 1
  local candidates = { vim.fn.fnamemodify(name, ":p") }
  if not name:find("[/\\]") then
    candidates = vim.tbl_map(function(folder)
      return folder ~= "" and folder .. "/" .. name or ""
    end, vim.split(vim.env.PATH or "", windows and ";" or ":"))
  end
  for _, candidate in ipairs(candidates) do
    local absolute = candidate:find("^/") or (windows and (candidate:find("^%a:[/\\]") or candidate:find("^\\\\")))
    if absolute and vim.fn.executable(candidate) == 1 then
      return vim.fn.exepath(candidate)
    end
  end
  return nil
end

--- @return string? path
--- @return string? error a message, if the program was not found
function M.find()
  local chosen = require("ampersat.config").get().server
  if chosen then
    local path = locate(vim.fs.normalize(chosen))
    if not path then
      return nil,
        ("`server` is %s, which cannot be run; correct it, or remove it and %s"):format(chosen, how_to_install())
    end
    return path
  end
  for _, candidate in ipairs({ "ampersat", installer() }) do
    local path = locate(candidate)
    if path then
      return path
    end
  end
  return nil, ("the `ampersat` program is not on PATH; %s, or set `server` in vim.g.ampersat"):format(how_to_install())
end

return M
