--- Splits and wraps text for display.
local M = {}

--- @param text? string with line feeds
--- @return string[]
function M.lines(text)
  return (text or "") == "" and {} or vim.split(text:gsub("\n$", ""), "\n", { plain = true })
end

--- Wraps at white space. A word that is wider than `width` gets a line of its own.
--- @param text string
--- @param width integer
--- @return string[]
function M.wrap(text, width)
  local lines = {}
  for word in text:gmatch("%S+") do
    if #lines > 0 and vim.api.nvim_strwidth(lines[#lines] .. word) < width then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      table.insert(lines, word)
    end
  end
  return lines
end

--- Escapes text for 'statusline' or 'winbar'.
--- @param text string
--- @return string
function M.for_bar(text)
  return (text:gsub("%%", "%%%%"))
end

return M
