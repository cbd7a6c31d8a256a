--- Captures the commands that run in `:terminal`, for `@>last`. They are kept in memory only.
---
--- If the shell sends OSC 133 marks, each command is captured with its exit code. Otherwise only the last lines are.
local history = require("ampersat.terminal.history")
local screen = require("ampersat.terminal.screen")

local M = {}

local MAX_LINES = 20000
local TAIL_LINES = 60
--- A terminal's buffer is drawn a little after its marks arrive.
local DRAW_MS = 50
--- How often the server is told what a running command has printed.
local PROGRESS_MS = 1000

--- @class ampersat.Run
--- @field id string
--- @field at number when it ended, or else started: a busy server must not always count as the last command
--- @field command? string
--- @field row? integer where its output starts; nil for the command of `:terminal CMD`
--- @field prompt? [integer, integer]
--- @field prompt_text? string
--- @field tick? integer the version of the buffer at which its output so far was kept

--- @class ampersat.Terminal
--- @field width integer
--- @field cwd string
--- @field marked? boolean whether its shell has sent an OSC 133 mark for a command
--- @field prompt? [integer, integer] where the prompt ended
--- @field prompt_text? string
--- @field running? ampersat.Run
--- @field tail? string the last lines that were captured from an unmarked terminal, with whitespace removed
--- @field tick? integer

--- @type table<integer, ampersat.Terminal>
local terminals = {}

--- @param fields table
--- @return ampersat.Run
local function new_run(fields)
  local now = vim.uv.hrtime()
  return vim.tbl_extend("error", fields, { id = ("%d-%.0f"):format(vim.fn.getpid(), now), at = now })
end

--- @param buf integer
--- @return ampersat.Terminal
local function terminal_of(buf)
  local folder = vim.api.nvim_buf_get_name(buf):match("^term://(.-)//%d+:")
  terminals[buf] = terminals[buf]
    or {
      width = 0,
      cwd = folder and vim.fs.abspath(vim.fs.normalize(folder, { expand_env = false })) or vim.fn.getcwd(),
    }
  local widths = vim.tbl_map(require("ampersat.text").width, vim.fn.win_findbuf(buf))
  terminals[buf].width = #widths > 0 and vim.fn.max(widths) or terminals[buf].width
  return terminals[buf]
end

--- @param buf integer
--- @param run ampersat.Run
--- @param output ampersat.Output
--- @param state {exitCode: integer?, running: boolean?}
local function keep(buf, run, output, state)
  local lines, note, repair = output.lines, output.note, require("ampersat.utf8").repair
  if #lines > MAX_LINES then
    lines, note = vim.list_slice(lines, #lines - MAX_LINES + 1), ("only its last %d lines"):format(MAX_LINES)
  end
  local params = {
    id = run.id,
    command = repair(output.command),
    output = repair(table.concat(lines, "\n")),
    exitCode = vim.NIL,
    cwd = terminal_of(buf).cwd,
    note = note or vim.NIL,
  }
  history.store(vim.tbl_extend("force", params, state), run)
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
  local buf, announce_soon = event.buf, require("ampersat.throttle")(PROGRESS_MS, history.announce)
  terminals[buf] = nil
  local terminal, command = terminal_of(buf), vim.api.nvim_buf_get_name(buf):match("^term://.-//%d+:(.*)")
  if command and vim.fs.basename(command) ~= vim.fs.basename(vim.o.shell) then
    terminal.running = new_run({ command = command })
  end
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = function()
      if terminal.running then
        announce_soon()
      end
    end,
  })
end

--- Ends a command whose output cannot be read any more, with what it had printed when it was last kept.
--- @param terminal ampersat.Terminal
local function abandon(terminal)
  if terminal.running then
    history.mark_ended(terminal.running)
  end
  terminal.running = nil
end

--- @param event vim.api.keyset.create_autocmd.callback_args
function M.TermRequest(event)
  local buf, sequence, cursor = event.buf, event.data.sequence, event.data.cursor
  local terminal = terminal_of(buf)
  local mark, details = sequence:match("^\27%]133;(%u)(.*)")
  local folder = sequence:match("^\27%]7;file://[^/]*(/.*)")
  if mark and terminal.running and not terminal.running.row then
    -- The command of `:terminal CMD` is a shell.
    abandon(terminal)
  end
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
    terminal.running = new_run({ row = cursor[1], prompt = terminal.prompt, prompt_text = terminal.prompt_text })
    terminal.marked, terminal.prompt, terminal.running.command = true, nil, told and vim.uri_decode(told)
  elseif mark == "D" and terminal.running then
    local run = terminal.running
    terminal.running, run.at = nil, vim.uv.hrtime()
    once_drawn(buf, function()
      local output = screen.output_of(buf, terminal_of(buf).width, run, cursor[1] - (cursor[2] == 0 and 1 or 0))
      keep(buf, run, output, { exitCode = tonumber(details:match("^;(%d+)")) })
    end)
  end
end

--- Captures `:terminal CMD` as one command, whose exit code Neovim knows. A shell that exits is not captured.
--- @param event vim.api.keyset.create_autocmd.callback_args
function M.TermClose(event)
  local buf, code, terminal = event.buf, vim.v.event.status, terminals[event.buf]
  if not terminal then
    return
  end
  local run = terminal.running
  terminal.marked = true
  abandon(terminal)
  if run and not run.row and code >= 0 then
    run.at = vim.uv.hrtime()
    once_drawn(buf, function()
      keep(
        buf,
        run,
        screen.output_of(buf, terminal_of(buf).width, run, vim.api.nvim_buf_line_count(buf)),
        { exitCode = code }
      )
    end)
  end
end

--- Captures what each running command has printed so far.
local function keep_running()
  for buf, terminal in pairs(terminals) do
    local run = terminal.running
    if run and vim.api.nvim_buf_is_loaded(buf) and run.tick ~= vim.api.nvim_buf_get_changedtick(buf) then
      run.tick = vim.api.nvim_buf_get_changedtick(buf)
      keep(
        buf,
        run,
        screen.output_of(buf, terminal_of(buf).width, run, vim.api.nvim_buf_line_count(buf)),
        { running = true }
      )
    end
  end
end

--- Captures the last lines of the most recently used terminal, if its shell sends no marks and its text has changed.
local function keep_tail()
  local buffers = vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.tbl_keys(terminals))
  local buf = table.remove(require("ampersat.focus").by_visit(buffers))
  local terminal = buf and terminals[buf]
  if not terminal or terminal.marked or terminal.running or buf == vim.api.nvim_get_current_buf() then
    return
  end
  if terminal.tick ~= vim.api.nvim_buf_get_changedtick(buf) then
    local rows = vim.api.nvim_buf_line_count(buf)
    local lines = screen.unwrapped(buf, terminal_of(buf).width, rows - TAIL_LINES - vim.o.lines, rows)
    lines = vim.list_slice(lines, math.max(#lines - TAIL_LINES + 1, 1))
    -- A resize redraws the same text.
    local text = table.concat(lines):gsub("%s", "")
    if #lines > 1 and text ~= terminal.tail then
      local note = "the last lines of the terminal, whose shell does not mark its commands"
      keep(buf, new_run({}), { command = "", lines = lines, note = note }, {})
    end
    terminal.tick, terminal.tail = vim.api.nvim_buf_get_changedtick(buf), text
  end
end

--- @param known integer what the last call returned to this caller, or 0
--- @return table[] commands those that are new or changed since then, oldest first
--- @return integer known
function M.since(known)
  keep_tail()
  keep_running()
  return history.since(known)
end

return M
