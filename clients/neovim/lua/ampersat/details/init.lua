--- Handles `ampersat/pile`: shows each piece of a turn with its cost and fate, and its text in a fold.
local text = require("ampersat.text")
local windows = require("ampersat.windows")

local M = {}

local namespace = vim.api.nvim_create_namespace("ampersat.details")
local KEYS = "<CR> text · q close · gf source · R report"

--- @param win integer
--- @param details ampersat.Details
--- @return ampersat.DetailsRow[]
local function draw(win, details)
  local buf, width = vim.api.nvim_win_get_buf(win), math.min(text.width(win) - 1, 100)
  local rows = require("ampersat.details.rows").of(details, width)
  local lines = vim.tbl_map(function(row)
    return vim.iter(row.chunks):fold("", function(line, chunk)
      return line .. chunk[1]
    end)
  end, rows)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  vim.api.nvim_win_call(win, function()
    vim.cmd("normal! zE")
    -- From the bottom, so that a fold is made after those inside it.
    for number = #rows, 1, -1 do
      local row, column = rows[number], 0
      for _, chunk in ipairs(row.chunks) do
        vim.api.nvim_buf_set_extmark(
          buf,
          namespace,
          number - 1,
          column,
          { end_col = column + #chunk[1], hl_group = chunk[2] }
        )
        column = column + #chunk[1]
      end
      if row.entry and row.entry.fold == number then
        vim.cmd(("%d,%dfold"):format(number, row.entry.last))
      end
    end
  end)
  local keys = text.first_parts(KEYS, width - vim.api.nvim_strwidth(details.title) - 3)
  vim.wo[win][0].winbar = ("%%#AmpersatStatus# %s%%<%%=%%#AmpersatHint#%s "):format(text.for_bar(details.title), keys)
  return rows
end

--- @param entry? table
local function toggle(entry)
  if entry and entry.fold then
    local is_closed = vim.fn.foldclosed(entry.fold) > 0
    vim.cmd(("%d%s"):format(entry.fold, is_closed and "foldopen" or "foldclose"))
  end
end

--- @param entry? table
local function open_source(entry)
  if not (entry and entry.uri) then
    return require("ampersat.say")("this piece does not come from a file or a page")
  end
  local start = { line = (entry.line or 1) - 1, character = 0 }
  windows.show({ uri = entry.uri, takeFocus = true, selection = { start = start, ["end"] = start } })
end

--- @param params {report: string, details: ampersat.Details}
function M.handle(_, params)
  local details, buf = require("ampersat.json").without_nulls(params.details), vim.api.nvim_create_buf(false, true)
  windows.enter_report(buf)
  local win = vim.api.nvim_get_current_win()
  local options = vim.wo[win][0]
  options.foldmethod, options.foldtext, options.foldenable, options.foldlevel = "manual", "", true, 0
  options.number, options.relativenumber, options.signcolumn, options.foldcolumn = false, false, "no", "0"
  options.wrap, options.breakindent, options.breakindentopt, options.list, options.spell =
    true, true, "shift:2", false, false
  options.fillchars, options.winhighlight, options.cursorline = "fold: ,eob: ", "Folded:AmpersatPiece", true
  local rows, width = draw(win, details), text.width(win)
  local function map(key, description, run)
    vim.keymap.set("n", key, function()
      run(rows[vim.fn.line(".")].entry)
    end, { buffer = buf, nowait = true, desc = "Ampersat: " .. description })
  end
  map("<CR>", "show or hide this piece's text", toggle)
  map("za", "show or hide this piece's text", toggle)
  map("gf", "go to this piece's source", open_source)
  map("R", "open the whole report", function()
    windows.open_report(params.report)
  end)
  vim.api.nvim_buf_set_name(buf, ("ampersat://details/%d"):format(buf))
  vim.bo[buf].filetype = "ampersat-details"
  vim.api.nvim_create_autocmd("WinResized", {
    group = vim.api.nvim_create_augroup("ampersat.details", {}),
    callback = function()
      if vim.fn.winbufnr(win) == buf and text.width(win) ~= width then
        rows, width = draw(win, details), text.width(win)
      end
    end,
  })
end

return M
