local M = {}

--- Moves the cursor over [count] of the given lines, or as far as there are any, and adds to the jumplist.
--- @param lines integer[] one-based and in order
--- @param direction 1|-1
--- @return boolean moved
function M.jump(lines, direction)
  local here = vim.fn.line(".")
  local ahead = vim.tbl_filter(function(line)
    return (line - here) * direction > 0
  end, lines)
  local steps = math.min(vim.v.count1, #ahead)
  if steps > 0 then
    vim.cmd(("normal! %dG0zv"):format(ahead[direction == 1 and steps or #ahead + 1 - steps]))
  end
  return steps > 0
end

return M
