--- Switches a chat's window to a view for reading, in which Markdown's own marks are hidden and tables line up.
local text = require("ampersat.text")

local M = {}

local DELAY_MS = 100
local namespace = vim.api.nvim_create_namespace("ampersat.rendered")

local QUERY = [[
  (atx_heading . (_) @heading)
  [(list_marker_minus) (list_marker_star) (list_marker_plus)] @bullet
  (thematic_break) @rule
  (pipe_table) @table
]]

--- @param buf integer
--- @param row integer
--- @param column integer
--- @param shown string
--- @param position "overlay"|"inline"
local function put(buf, row, column, shown, position)
  local mark = { virt_text = { { shown, "AmpersatHint" } }, virt_text_pos = position, invalidate = true }
  vim.api.nvim_buf_set_extmark(buf, namespace, row, column, mark)
end

--- @param line string
--- @return {stop: integer, width: integer}[] cells where the `|` after each is, and how wide each is without its marks
local function cells_of(line)
  local cells = {}
  for cell, stop in line:gsub("\\|", "  "):gmatch("|([^|]*)()%f[|]") do
    table.insert(cells, { stop = stop - 1, width = vim.api.nvim_strwidth((cell:gsub("`", ""):gsub("%*%*", ""))) })
  end
  return cells
end

--- Pads the cells of a table to the widest in their column, unless that would make its rows wrap.
--- @param buf integer
--- @param first integer
--- @param lines string[]
--- @param width integer
local function align(buf, first, lines, width)
  local rows, widest = vim.tbl_map(cells_of, lines), {}
  for _, cells in ipairs(rows) do
    for index, cell in ipairs(cells) do
      widest[index] = math.max(widest[index] or 0, cell.width)
    end
  end
  local total = vim.iter(widest):fold(1, function(sum, each)
    return sum + each + 1
  end)
  for number, cells in ipairs(total <= width and rows or {}) do
    for index, cell in ipairs(cells) do
      put(buf, first + number - 1, cell.stop, (number == 2 and "-" or " "):rep(widest[index] - cell.width), "inline")
    end
  end
end

--- @type table<string, fun(buf: integer, node: TSNode, width: integer)>
local DRAW = {
  heading = function(buf, node)
    local row, column, _, stop = node:range()
    if not require("ampersat.messages").layout(buf).at_row[row] then
      vim.api.nvim_buf_set_extmark(buf, namespace, row, column, { end_col = stop + 1, conceal = "", strict = false })
    end
  end,
  bullet = function(buf, node)
    local row, column = node:start()
    put(buf, row, text.line(buf, row):find("%S", column + 1) - 1, "•", "overlay")
  end,
  rule = function(buf, node, width)
    put(buf, node:start(), 0, ("─"):rep(width), "overlay")
  end,
  table = function(buf, node, width)
    local first, _, last, column = node:range()
    align(buf, first, vim.api.nvim_buf_get_lines(buf, first, last + math.min(column, 1), false), width)
  end,
}

--- @param buf integer
local function draw(buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local win, parser = vim.fn.win_findbuf(buf)[1], vim.treesitter.get_parser(buf, "markdown")
  local query = vim.treesitter.query.parse("markdown", QUERY)
  for _, tree in pairs(win and vim.b[buf].ampersat_rendered and parser:parse() or {}) do
    for id, node in query:iter_captures(tree:root(), buf) do
      DRAW[query.captures[id]](buf, node, text.width(win))
    end
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local draw_soon = require("ampersat.throttle")(DELAY_MS, function()
    return vim.api.nvim_buf_is_loaded(buf) and vim.b[buf].ampersat_rendered and draw(buf)
  end)
  vim.api.nvim_buf_attach(buf, false, { on_lines = draw_soon, on_reload = draw_soon })
  vim.api.nvim_create_autocmd({ "WinResized", "BufWinEnter" }, { group = group, callback = draw_soon })
end

--- @param buf integer a chat that is visible
function M.toggle(buf)
  local options, before = vim.wo[require("ampersat.windows").of(buf)][0], vim.b[buf].ampersat_rendered
  if before then
    vim.b[buf].ampersat_rendered = nil
    options.conceallevel, options.concealcursor = before.level, before.cursor
    if not before.tree_sitter then
      vim.treesitter.stop(buf)
    end
    return draw(buf)
  end
  before = { level = options.conceallevel, cursor = options.concealcursor }
  before.tree_sitter = vim.treesitter.highlighter.active[buf] ~= nil
  if not (before.tree_sitter or pcall(vim.treesitter.start, buf, "markdown")) then
    return require("ampersat.say")("this Neovim lacks Tree-sitter's Markdown parser; install it", "WARN")
  end
  vim.b[buf].ampersat_rendered = before
  options.conceallevel, options.concealcursor = 2, "nc"
  require("ampersat.headings").redraw(buf)
  draw(buf)
end

return M
