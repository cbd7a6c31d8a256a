--- Shows a rewrite's chat in a small floating window beside the lines that it is about.
local M = {}

local HEIGHT, MAX_WIDTH = 8, 100

--- @type {win: integer, host: integer}?
local shown

--- Hides the window. The chat stays loaded, so a reply that is arriving goes on.
function M.close()
  local closing = shown
  shown = nil
  if closing and vim.api.nvim_win_is_valid(closing.win) then
    if vim.api.nvim_get_current_win() == closing.win then
      vim.fn.win_gotoid(closing.host)
    end
    vim.api.nvim_win_hide(closing.win)
  end
end

--- Places the window below the lines, or else above them, or else at the bottom of the current window.
--- @param lines ampersat.Lines
--- @return vim.api.keyset.win_config
local function beside(lines)
  local top, left = unpack(vim.api.nvim_win_get_position(0))
  local bottom = top + vim.api.nvim_win_get_height(0)
  local last = math.min(lines[2], vim.fn.line("$"))
  local first_row = vim.fn.screenpos(0, math.min(lines[1], last), 1).row
  local last_row = vim.fn.screenpos(0, last, math.max(#vim.fn.getline(last), 1)).row
  last_row = last_row > 0 and last_row or vim.fn.screenpos(0, last, 1).row
  local row = math.max(bottom - HEIGHT - 2, 0)
  if last_row > 0 and last_row <= row then
    row = last_row
  elseif first_row - 1 - HEIGHT - 2 >= top then
    row = first_row - 1 - HEIGHT - 2
  end
  local width = math.min(math.max(vim.api.nvim_win_get_width(0) - 2, 40), MAX_WIDTH)
  return { relative = "editor", row = row, col = left, width = width, height = HEIGHT, zindex = 45 }
end

--- Opens the window in Insert mode, at the end of the draft.
--- @param chat integer
--- @param lines ampersat.Lines in the current window
--- @param title string
function M.open(chat, lines, title)
  M.close()
  local host = vim.api.nvim_get_current_win()
  local look = { style = "minimal", border = "rounded", title = (" %s "):format(title) }
  local win = vim.api.nvim_open_win(chat, true, vim.tbl_extend("error", beside(lines), look))
  shown = { win = win, host = host }
  vim.wo[win][0].winhighlight, vim.wo[win][0].foldenable = "NormalFloat:Normal", false
  require("ampersat.buffer").dress_windows(chat)
  local key = require("ampersat.keys").map_small_chat(chat)
  vim.api.nvim_win_set_config(win, { footer = key and (" %s close "):format(key) or "", footer_pos = "right" })
  require("ampersat.windows").to_end(win)
  vim.cmd.startinsert({ bang = true })

  local group = vim.api.nvim_create_augroup("ampersat.small_chat", {})
  vim.api.nvim_create_autocmd("WinEnter", {
    group = group,
    callback = vim.schedule_wrap(function()
      -- A hover or a picker is a floating window too, and returns to the chat.
      if shown and shown.win == win and vim.fn.win_gettype() == "" then
        M.close()
      end
    end),
  })
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = tostring(win),
    callback = function()
      require("ampersat.keys").unmap_small_chat(chat)
      vim.api.nvim_del_augroup_by_id(group)
    end,
  })
end

return M
