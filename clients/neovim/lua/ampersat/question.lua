--- Shows an agent's request for permission in a window that never has the focus, so no key reaches it by accident.
local text = require("ampersat.text")

local M = {}

local MIN_WIDTH = 60

--- @class ampersat.Question
--- @field id string
--- @field title string
--- @field text string the command or the diff
--- @field language string

--- @type integer?
local win

--- @return integer? chat one whose agent waits for an answer, the current one if it does
--- @return ampersat.Question?
local function waiting()
  for _, buf in ipairs({ vim.api.nvim_get_current_buf(), unpack(require("ampersat.documents").loaded()) }) do
    local question = (vim.b[buf].ampersat_status or {}).question
    if type(question) == "table" then
      return buf, question
    end
  end
end

--- @param question ampersat.Question
--- @return integer
local function open(question)
  local width = vim.o.columns < 2 * MIN_WIDTH and vim.o.columns - 2 or math.floor(vim.o.columns / 2) - 2
  local key = require("ampersat.keys").key("answer", 0) or ":Ampersat answer"
  local lines, scratch = text.lines(question.text), vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(scratch, 0, -1, true, lines)
  vim.bo[scratch].bufhidden, vim.bo[scratch].syntax = "wipe", question.language
  local opened = vim.api.nvim_open_win(scratch, false, {
    relative = "editor",
    row = 0,
    col = 0,
    width = width,
    height = 1,
    style = "minimal",
    border = "rounded",
    focusable = false,
    noautocmd = true,
    zindex = 45,
    title = { { (" %s "):format(text.cut(question.title, width - 2)), "AmpersatCaution" } },
  })
  vim.wo[opened].wrap = true
  local needed = vim.api.nvim_win_text_height(opened, {}).all
  local height = math.max(math.min(needed, math.floor(vim.o.lines / 2) - 4), 1)
  local rest = needed > height and (" %d more lines ·"):format(needed - height) or ""
  local footer = { { rest, "AmpersatCaution" }, { (" %s "):format(key), "AmpersatKey" }, { "answer ", "AmpersatHint" } }
  -- The window keeps away from the cursor, and so from the list of answers while that is open.
  local cursor = vim.fn.screenpos(0, vim.fn.line("."), vim.fn.col("."))
  local row = cursor.row > height + 3 and 1 or vim.o.lines - vim.o.cmdheight - height - 3
  local col = cursor.col > vim.o.columns / 2 and 0 or vim.o.columns - width - 2
  local place = { relative = "editor", row = row, col = col, height = height }
  vim.api.nvim_win_set_config(
    opened,
    vim.tbl_extend("error", place, { footer = vim.list_slice(footer, rest == "" and 2 or 1) })
  )
  vim.w[opened].ampersat_question = question.id
  return opened
end

--- Opens, replaces or closes the window, to match the chats' statuses.
--- @param again? boolean whether to open it anew even if it shows the right request
function M.redraw(again)
  local chat, question = waiting()
  local is_open = win and vim.api.nvim_win_is_valid(win)
  if is_open and question and not again and vim.w[win].ampersat_question == question.id then
    return
  end
  -- The autocommands are cleared first, since closing the window unloads its buffer and would call this again.
  local group = vim.api.nvim_create_augroup("ampersat.question", {})
  if is_open then
    pcall(vim.api.nvim_win_close, win, true)
  end
  -- No window can be opened while the command-line window is.
  win = chat and vim.fn.getcmdwintype() == "" and open(question) or nil
  if chat then
    vim.api.nvim_create_autocmd({ "WinEnter", "VimResized", "CmdwinLeave", "BufUnload" }, {
      group = group,
      callback = vim.schedule_wrap(function()
        M.redraw(true)
      end),
    })
  end
end

--- Lets the user pick an answer, from any buffer.
function M.answer()
  local chat = waiting()
  if not chat then
    return require("ampersat.say")("no agent is waiting for an answer", "WARN")
  end
  require("ampersat.server").execute(chat, "chooseAnswer")
end

return M
