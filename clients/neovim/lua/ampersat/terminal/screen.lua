--- Reads a command and its output back from the rows of a terminal's buffer.
local M = {}

--- Test runners draw rules such as `=== FAILURES ===` exactly as wide as the terminal.
--- @param line string
--- @param next_row string
--- @return boolean whether the line is a rule that does not go on in the next row
local function is_whole_rule(line, next_row)
  local edge = line:sub(1, 3)
  return not edge:find("%w") and vim.trim(edge) ~= "" and vim.endswith(line, edge) and next_row:byte() ~= edge:byte()
end

--- Returns the lines as the program wrote them. A row that fills the terminal's width is joined with the next row.
--- @param buf integer
--- @param width integer
--- @param first integer one-based
--- @param last integer
--- @return string[]
function M.unwrapped(buf, width, first, last)
  local lines, continues = {}, false
  for _, row in ipairs(vim.api.nvim_buf_get_lines(buf, math.max(first, 1) - 1, math.max(last, first - 1, 0), false)) do
    if continues and not is_whole_rule(lines[#lines], row) then
      lines[#lines] = lines[#lines] .. row
    else
      table.insert(lines, row)
    end
    continues = vim.api.nvim_strwidth(row) == width
  end
  return require("ampersat.text").drop_blank_end(lines)
end

--- @class ampersat.Output
--- @field command string
--- @field lines string[]
--- @field note? string

--- @param buf integer
--- @return boolean whether rows are being dropped from the top, which changes the number of every row
local function overflows(buf)
  return vim.api.nvim_buf_line_count(buf) > vim.bo[buf].scrollback
end

--- @param buf integer
--- @param width integer
--- @param run ampersat.Run
--- @param last integer the last row of its output
--- @return ampersat.Output
function M.output_of(buf, width, run, last)
  local prompt_row, lost = run.prompt and run.prompt[1], "its start is no longer in the scrollback"
  if not run.row then
    local lines = M.unwrapped(buf, width, 1, last)
    if (lines[#lines] or ""):find("^%[Process exited %d+%]") then
      table.remove(lines)
    end
    return { command = run.command, lines = lines, note = overflows(buf) and lost or nil }
  elseif overflows(buf) then
    local rows = vim.api.nvim_buf_get_lines(buf, 0, last, false)
    prompt_row = run.prompt_text
      and vim.iter(vim.fn.range(1, #rows)):rfind(function(row)
        return vim.startswith(rows[row], run.prompt_text) and #vim.trim(rows[row]) > #vim.trim(run.prompt_text)
      end)
    if not prompt_row then
      return { command = run.command or "", lines = M.unwrapped(buf, width, 1, last), note = lost }
    end
    local lines = M.unwrapped(buf, width, prompt_row, last)
    return { command = run.command or lines[1]:sub(#run.prompt_text + 1), lines = vim.list_slice(lines, 2) }
  end
  local typed = prompt_row and table.concat(M.unwrapped(buf, width, prompt_row, run.row - 1), "\n") or ""
  local command = run.command or vim.trim(vim.fn.strcharpart(typed, run.prompt and run.prompt[2] or 0))
  if run.row > last + 1 then
    return {
      command = command,
      lines = M.unwrapped(buf, width, 1, last),
      note = "it cleared the terminal, and this is what is left",
    }
  end
  return { command = command, lines = M.unwrapped(buf, width, run.row, last) }
end

return M
