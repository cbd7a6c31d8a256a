--- Colours the code blocks of a chat. Neovim comes with Tree-sitter parsers for few languages, but with Vim's syntax
--- files for nearly all.
local messages = require("ampersat.messages")
local vim_syntax = require("ampersat.vim_syntax")

local M = {}

local DELAY_MS = 120
local MAX_LINES = 500
local namespace = vim.api.nvim_create_namespace("ampersat.code_colours")

--- @param buf integer
--- @param language string the word after a block's opening fence
--- @return string? syntax nil if there is none, or if Tree-sitter colours the block
local function syntax_for(buf, language)
  local name = vim.filetype.match({ filename = "block." .. language }) or language
  local has_parser = vim.treesitter.highlighter.active[buf]
    and vim.treesitter.language.add(vim.treesitter.language.get_lang(name) or name)
  return not has_parser and #vim.api.nvim_get_runtime_file(("syntax/%s.vim"):format(name), false) > 0 and name or nil
end

--- @param lines string[]
--- @param syntax string
--- @return table[] runs those of each line
local function runs_of(lines, syntax)
  local hidden, runs = vim_syntax.hidden_buffer(lines, syntax), {}
  vim.api.nvim_buf_call(hidden, function()
    runs = vim.tbl_map(vim_syntax.runs, vim.fn.range(1, #lines))
  end)
  vim.api.nvim_buf_delete(hidden, { force = true })
  return runs
end

--- @param buf integer
--- @param first integer the row of a block's first line of code
--- @param lines string[]
--- @param runs table[]
local function paint(buf, first, lines, runs)
  local function mark(row, start, stop, group, priority)
    local look = { end_col = stop, hl_group = group, priority = vim.hl.priorities.treesitter + priority }
    vim.api.nvim_buf_set_extmark(buf, namespace, row, start, look)
  end
  for number, line in ipairs(lines) do
    local row, is_divider = first + number - 1, messages.divider(line) ~= nil
    mark(row, 0, #line, is_divider and "AmpersatHint" or "AmpersatCodeText", 1)
    for _, run in ipairs(is_divider and {} or runs[number]) do
      mark(row, run[1], run[2], run[3], 2)
    end
  end
end

--- Colours the blocks that are in view.
--- @param buf integer
--- @param known table<string, table[]> the runs of the blocks that were in view before, by their text
--- @return table<string, table[]>
local function draw(buf, known)
  local kept = {}
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, block in ipairs(messages.layout(buf).blocks) do
    local in_view = vim.iter(vim.fn.win_findbuf(buf)):any(function(win)
      local margin = vim.api.nvim_win_get_height(win)
      return block.stop >= vim.fn.line("w0", win) - margin and block.row < vim.fn.line("w$", win) + margin
    end)
    local syntax = in_view and block.language and syntax_for(buf, block.language)
    if syntax then
      local lines = vim.api.nvim_buf_get_lines(buf, block.row + 1, math.min(block.stop, block.row + MAX_LINES), true)
      local key = syntax .. "\n" .. table.concat(lines, "\n")
      kept[key] = known[key] or runs_of(lines, syntax)
      paint(buf, block.row + 1, lines, kept[key])
    end
  end
  return kept
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local known = {}
  local draw_soon = require("ampersat.throttle")(DELAY_MS, function()
    if vim.api.nvim_buf_is_loaded(buf) and vim.g.syntax_on and vim.fn.getcmdwintype() == "" then
      known = draw(buf, known)
    end
  end)
  vim.api.nvim_buf_attach(buf, false, { on_lines = draw_soon, on_reload = draw_soon })
  vim.api.nvim_create_autocmd({ "WinScrolled", "BufWinEnter" }, { group = group, callback = draw_soon })
  draw_soon()
end

return M
