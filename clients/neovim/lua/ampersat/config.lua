--- Reads the options in `vim.g.ampersat`. They are not cached, so changes take effect immediately.
local M = {}

--- @class ampersat.Options
--- @field server? string the path of the `ampersat` program
--- @field settings? table<string, any> settings for the server; only keys that a project may set are accepted
--- @field prompts? string[] globs that match other tools' prompt files
--- @field split? string the command that opens a chat's window
--- @field keys? boolean whether the default keys are mapped
--- @field winbar? boolean whether a chat's window shows its status
--- @field completion? boolean whether to open the built-in menu; by default, only without a completion plugin
--- @field save? boolean whether to save a changed file that had no unsaved text before the change
--- @field side_by_side? boolean whether a review has two panes; by default, only on a wide screen

local TYPES = {
  server = "string",
  settings = "table",
  prompts = "table",
  split = "string",
  keys = "boolean",
  winbar = "boolean",
  completion = "boolean",
  save = "boolean",
  side_by_side = "boolean",
}

--- Returns the options. An option with an invalid value keeps its default.
--- @return ampersat.Options options
--- @return string[] errors a message for each invalid option
function M.get()
  local options = { settings = {}, prompts = {}, split = "botright vsplit", keys = true, winbar = true, save = true }
  local given, faults = vim.g.ampersat or {}, {}
  if type(given) ~= "table" then
    return options, { "vim.g.ampersat must be a table; see :help ampersat-options" }
  end
  for name, value in pairs(given) do
    if not TYPES[name] then
      table.insert(faults, ("`%s` is not an option; see :help ampersat-options"):format(name))
    elseif type(value) ~= TYPES[name] then
      table.insert(faults, ("the option `%s` must be a %s, not a %s"):format(name, TYPES[name], type(value)))
    else
      options[name] = value
    end
  end
  options.prompts = vim.tbl_filter(function(glob)
    local valid = type(glob) == "string" and pcall(vim.fn.glob2regpat, glob)
    if not valid then
      table.insert(faults, ("%s in `prompts` is not a glob; write one like '*.prompt.md'"):format(vim.inspect(glob)))
    end
    return valid
  end, options.prompts)
  return options, faults
end

return M
