local M = {}

--- Removes every null from a decoded message, in place. Neovim 0.11 decodes a null field as nil, and 0.12 as `vim.NIL`.
--- @generic T: table
--- @param value T
--- @return T
function M.without_nulls(value)
  for key, item in pairs(value) do
    if item == vim.NIL then
      value[key] = nil
    elseif type(item) == "table" then
      M.without_nulls(item)
    end
  end
  return value
end

return M
