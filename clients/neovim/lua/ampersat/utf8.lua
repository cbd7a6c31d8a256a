--- A buffer can hold any bytes, but a message to the server must be UTF-8.
local M = {}

local R, P = vim.lpeg.R, vim.lpeg.P
local tail = R("\128\191")
local character = R("\0\127")
  + R("\194\223") * tail
  + (P("\224") * R("\160\191") + P("\237") * R("\128\159") + R("\225\236", "\238\239") * tail) * tail
  + (P("\240") * R("\144\191") + P("\244") * R("\128\143") + R("\241\243") * tail) * tail * tail
local valid = character ^ 0 * -1
local repaired = vim.lpeg.Cs((character + P(1) / "\u{FFFD}") ^ 0)

--- @param text string
--- @return boolean
function M.is_valid(text)
  return valid:match(text) ~= nil
end

--- @param text string
--- @return string
function M.repair(text)
  return M.is_valid(text) and text or repaired:match(text)
end

return M
