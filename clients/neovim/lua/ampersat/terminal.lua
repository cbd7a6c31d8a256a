--- Captures the commands that run in `:terminal`, for `@>last`. They are kept in memory only.
---
--- If the shell sends OSC 133 marks, each command is captured with its exit code. Otherwise only the last lines are.
local M = {}

local MAX_COMMANDS = 20
local MAX_LINES = 20000
local TAIL_LINES = 60
--- A terminal's buffer is drawn a little after its marks arrive.
local DRAW_MS = 50

--- @class ampersat.Terminal
--- @field width integer
--- @field cwd string
--- @field marked? boolean whether its shell has sent an OSC 133 mark for a command
--- @field prompt? [integer, integer] where the prompt ended
--- @field prompt_text? string
--- @field running? {row: integer, prompt: [integer, integer]?, prompt_text: string?, command: string?}
--- @field tail? string the last lines that were captured from an unmarked terminal, with whitespace removed
--- @field tick? integer

--- @type table<integer, ampersat.Terminal>
local terminals = {}
--- @type table[] params of `ampersat/terminal`, oldest first
local commands = {}
local count = 0

--- @param buf integer
--- @return ampersat.Terminal
local function terminal_of(buf)
  local folder = vim.api.nvim_buf_get_name(buf):match("^term://(.-)//%d+:")
  terminals[buf] = terminals[buf]
    or {
      width = 0,
      cwd = folder and vim.fs.abspath(vim.fs.normalize(folder, { expand_env = false })) or vim.fn.getcwd(),
    }
  local widths = vim.tbl_map(function(win)
    return vim.api.nvim_win_get_width(win) - vim.fn.getwininfo(win)[1].textoff
  end, vim.fn.win_findbuf(buf))
  terminals[buf].width = #widths > 0 and vim.fn.max(widths) or terminals[buf].width
  return terminals[buf]
end

--- Returns the lines as the program wrote them. A row that fills the terminal's width is joined with the next row.
--- @param buf integer
--- @param first integer one-based
--- @param last integer
--- @return string[]
local function unwrapped(buf, first, last)
  local lines, width, continues = {}, terminal_of(buf).width, false
  for _, row in ipairs(vim.api.nvim_buf_get_lines(buf, math.max(first, 1) - 1, math.max(last, first - 1, 0), false)) do
    if continues then
      lines[#lines] = lines[#lines] .. row
    else
      table.insert(lines, row)
    end
    continues = vim.api.nvim_strwidth(row) == width
  end
  while #lines > 0 and not lines[#lines]:find("%S") do
    table.remove(lines)
  end
  return lines
end

--- @param buf integer
--- @param command string
--- @param lines string[]
--- @param code? integer
--- @param note? string
local function keep(buf, command, lines, code, note)
  if #lines > MAX_LINES then
    lines, note = vim.list_slice(lines, #lines - MAX_LINES + 1), ("only its last %d lines"):format(MAX_LINES)
  end
  local repair = require("ampersat.utf8").repair
  count = count + 1
  table.insert(commands, {
    command = repair(command),
    output = repair(table.concat(lines, "\n")),
    exitCode = code or vim.NIL,
    cwd = terminal_of(buf).cwd,
    note = note or vim.NIL,
  })
  commands = vim.list_slice(commands, math.max(#commands - MAX_COMMANDS + 1, 1))
  vim.api.nvim_exec_autocmds("User", { pattern = "AmpersatTerminal", modeline = false })
end

--- @param buf integer
--- @return boolean whether rows are being dropped from the top, which changes the number of every row
local function overflows(buf)
  return vim.api.nvim_buf_line_count(buf) > vim.bo[buf].scrollback
end

--- @param buf integer
--- @param run table the terminal's `running`
--- @param last integer the last row of its output
--- @param code? integer
local function keep_marked(buf, run, last, code)
  local prompt_row, output_row = run.prompt and run.prompt[1], run.row
  if overflows(buf) then
    local rows = vim.api.nvim_buf_get_lines(buf, 0, last, false)
    prompt_row = run.prompt_text
      and vim.iter(vim.fn.range(1, #rows)):rfind(function(row)
        return vim.startswith(rows[row], run.prompt_text) and #vim.trim(rows[row]) > #vim.trim(run.prompt_text)
      end)
    if not prompt_row then
      return keep(buf, run.command or "", unwrapped(buf, 1, last), code, "its start is no longer in the scrollback")
    end
    local lines = unwrapped(buf, prompt_row, last)
    return keep(buf, run.command or lines[1]:sub(#run.prompt_text + 1), vim.list_slice(lines, 2), code)
  end
  local typed = prompt_row and table.concat(unwrapped(buf, prompt_row, output_row - 1), "\n") or ""
  local command = run.command or vim.trim(vim.fn.strcharpart(typed, run.prompt and run.prompt[2] or 0))
  if output_row > last + 1 then
    return keep(buf, command, unwrapped(buf, 1, last), code, "it cleared the terminal, and this is what is left")
  end
  keep(buf, command, unwrapped(buf, output_row, last), code)
end

--- @param buf integer
--- @param action fun()
local function once_drawn(buf, action)
  vim.defer_fn(function()
    if vim.api.nvim_buf_is_loaded(buf) then
      action()
    end
  end, DRAW_MS)
end

--- @param event vim.api.keyset.create_autocmd.callback_args
function M.TermOpen(event)
  terminals[event.buf] = nil
  terminal_of(event.buf)
end

--- @param event vim.api.keyset.create_autocmd.callback_args
function M.TermRequest(event)
  local buf, sequence, cursor = event.buf, event.data.sequence, event.data.cursor
  local terminal = terminal_of(buf)
  local mark, details = sequence:match("^\27%]133;(%u)(.*)")
  local folder = sequence:match("^\27%]7;file://[^/]*(/.*)")
  if folder then
    terminal.cwd = vim.uri_to_fname("file://" .. folder)
  elseif mark == "A" or mark == "B" then
    terminal.prompt = cursor
    once_drawn(buf, function()
      local row = vim.api.nvim_buf_get_lines(buf, cursor[1] - 1, cursor[1], false)[1]
      if row and terminal.prompt == cursor and cursor[2] > 0 then
        terminal.prompt_text = vim.fn.strcharpart(row, 0, cursor[2])
      end
    end)
  elseif mark == "C" and not terminal.running then
    local told = details:match("cmdline_url=([^;]*)")
    terminal.running = { row = cursor[1], prompt = terminal.prompt, prompt_text = terminal.prompt_text }
    terminal.marked, terminal.prompt, terminal.running.command = true, nil, told and vim.uri_decode(told)
  elseif mark == "D" and terminal.running then
    local run = terminal.running
    terminal.running = nil
    once_drawn(buf, function()
      keep_marked(buf, run, cursor[1] - (cursor[2] == 0 and 1 or 0), tonumber(details:match("^;(%d+)")))
    end)
  end
end

--- Captures `:terminal CMD` as one command, whose exit code Neovim knows. A shell that exits is not captured.
--- @param event vim.api.keyset.create_autocmd.callback_args
function M.TermClose(event)
  local buf, code = event.buf, vim.v.event.status
  if not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local command, marked = vim.api.nvim_buf_get_name(buf):match("^term://.-//%d+:(.*)"), terminal_of(buf).marked
  terminals[buf].marked = true
  if command and not marked and code >= 0 and vim.fs.basename(command) ~= vim.fs.basename(vim.o.shell) then
    once_drawn(buf, function()
      local lines = unwrapped(buf, 1, vim.api.nvim_buf_line_count(buf))
      if (lines[#lines] or ""):find("^%[Process exited %d+%]") then
        table.remove(lines)
      end
      keep(buf, command, lines, code, overflows(buf) and "its start is no longer in the scrollback" or nil)
    end)
  end
end

--- Captures the last lines of the most recently used terminal, if its shell sends no marks and its text has changed.
local function keep_tail()
  local buffers = vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.tbl_keys(terminals))
  local buf = table.remove(require("ampersat.focus").by_visit(buffers))
  local terminal = buf and terminals[buf]
  if not terminal or terminal.marked or buf == vim.api.nvim_get_current_buf() then
    return
  end
  if terminal.tick ~= vim.api.nvim_buf_get_changedtick(buf) then
    local rows = vim.api.nvim_buf_line_count(buf)
    local lines = unwrapped(buf, rows - TAIL_LINES - vim.o.lines, rows)
    lines = vim.list_slice(lines, math.max(#lines - TAIL_LINES + 1, 1))
    -- A resize redraws the same text.
    local text = table.concat(lines):gsub("%s", "")
    if #lines > 1 and text ~= terminal.tail then
      keep(buf, "", lines, nil, "the last lines of the terminal, whose shell does not mark its commands")
    end
    terminal.tick, terminal.tail = vim.api.nvim_buf_get_changedtick(buf), text
  end
end

--- @param known integer how many commands the caller has already received
--- @return table[] commands the commands since then, oldest first
--- @return integer known
function M.since(known)
  keep_tail()
  return vim.list_slice(commands, math.max(#commands - (count - known) + 1, 1)), count
end

return M
