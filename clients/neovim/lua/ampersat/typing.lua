--- Knows when the user last pressed a key, so that nothing interrupts their typing.
local M = {}

local POLL_MS = 100
local pressed_at = vim.uv.now()

vim.on_key(function(_, typed)
  if typed ~= "" then
    pressed_at = vim.uv.now()
  end
end)

--- @param milliseconds integer
--- @return boolean
function M.has_paused(milliseconds)
  return vim.uv.now() - pressed_at >= milliseconds
end

--- Runs `action` as soon as `is_time` returns true.
--- @param is_time fun(): boolean
--- @param action fun()
function M.when(is_time, action)
  if is_time() then
    return action()
  end
  vim.defer_fn(function()
    M.when(is_time, action)
  end, POLL_MS)
end

return M
