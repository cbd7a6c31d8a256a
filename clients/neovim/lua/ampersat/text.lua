--- Splits and wraps text for display.
local M = {}

--- @param text? string with line feeds
--- @return string[]
function M.lines(text)
  return (text or "") == "" and {} or vim.split(text:gsub("\n$", ""), "\n", { plain = true })
end

--- Removes the blank lines at the end of `lines`, and returns it.
--- @param lines string[]
--- @return string[]
function M.drop_blank_end(lines)
  while #lines > 0 and not lines[#lines]:find("%S") do
    table.remove(lines)
  end
  return lines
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

--- @param text string
--- @param width integer
--- @return string line with `…` in place of an end that does not fit
function M.cut(text, width)
  text = text:gsub("%c", " ")
  if vim.api.nvim_strwidth(text) <= width then
    return text
  end
  return width > 0 and vim.fn.matchstr(text, ([[^.*\%%<%dv]]):format(width + 1)) .. "…" or ""
end

--- @param text string
--- @param width integer
--- @return string line with `…` in place of a middle that does not fit, since a path's end matters most
function M.cut_middle(text, width)
  local excess = vim.api.nvim_strwidth(text) - width
  if excess <= 0 then
    return M.cut(text, width)
  end
  local head = math.floor(width / 3)
  return M.cut(vim.fn.strcharpart(text, 0, head) .. "…" .. vim.fn.strcharpart(text, head + excess + 1), width)
end

--- @param text string parts with ` · ` between them
--- @param width integer
--- @return string parts as many whole ones as fit
function M.first_parts(text, width)
  while text ~= "" and vim.api.nvim_strwidth(text) > width do
    text = text:match("^(.*) · ") or ""
  end
  return text
end

--- @param win integer
--- @return integer columns those that are left for text beside the signs and line numbers
function M.width(win)
  local info = vim.fn.getwininfo(win == 0 and vim.api.nvim_get_current_win() or win)[1]
  return math.max(info.width - info.textoff, 1)
end

--- @param buf integer
--- @return integer columns the width for text in the narrowest of its windows
function M.narrowest(buf)
  return math.min(vim.o.columns, unpack(vim.tbl_map(M.width, vim.fn.win_findbuf(buf))))
end

--- @param buf integer
--- @param row integer zero-based
--- @return string
function M.line(buf, row)
  return vim.api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
end

--- Escapes text for 'statusline' or 'winbar'.
--- @param text string
--- @return string
function M.for_bar(text)
  return (text:gsub("%%", "%%%%"))
end

return M
