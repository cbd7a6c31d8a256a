--- Returns a function that runs `action` after a delay, once for all the calls made during that delay.
--- @param milliseconds integer
--- @param action fun()
--- @return fun()
return function(milliseconds, action)
  local waiting = false
  return function()
    if not waiting then
      waiting = true
      vim.defer_fn(function()
        waiting = false
        action()
      end, milliseconds)
    end
  end
end
