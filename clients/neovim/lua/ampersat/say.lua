--- @param message string
--- @param level? "INFO"|"WARN"|"ERROR"
return function(message, level)
  vim.notify("Ampersat: " .. message, vim.log.levels[level or "INFO"])
end
