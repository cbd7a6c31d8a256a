--- Holds the latest terminal commands in memory, until the server has been told of them.
local M = {}

local MAX_COMMANDS = 20

--- @type {number: integer, at: number, params: table}[] params of `ampersat/terminal`, the latest last
local commands = {}
local count = 0

function M.announce()
  vim.api.nvim_exec_autocmds("User", { pattern = "AmpersatTerminal", modeline = false })
end

--- Stores a command, in place of an earlier state of it.
--- @param params table
--- @param run ampersat.Run
function M.store(params, run)
  count = count + 1
  commands = vim.tbl_filter(function(each)
    return each.params.id ~= params.id
  end, commands)
  table.insert(commands, { number = count, at = run.at, params = params })
  table.sort(commands, function(a, b)
    return a.at < b.at
  end)
  commands = vim.list_slice(commands, math.max(#commands - MAX_COMMANDS + 1, 1))
  M.announce()
end

--- Keeps a command as it was last stored, but no longer as running.
--- @param run ampersat.Run
function M.mark_ended(run)
  local kept = vim.iter(commands):find(function(each)
    return each.params.id == run.id
  end)
  if kept then
    kept.params.running = nil
    M.store(kept.params, run)
  end
end

--- @param known integer
--- @return table[] commands
--- @return integer known
function M.since(known)
  local changed = vim.iter(commands):map(function(each)
    return each.number > known and each.params or nil
  end)
  return changed:totable(), count
end

return M
