--- Ends a code block at the next message. To Markdown, a reply that stops inside one makes code of all that follows.
local M = {}

local MARKER = [[\%( \{,3}#\{1,6}\s.*\)\=<!-- chat:]]

--- Puts each message in a region of Vim's syntax that nothing inside it can outlast.
local function bound_syntax()
  if vim.bo.syntax == "markdown" then
    local region = [[syntax region ampersatMessage start=/\%%^./ start=/^%s/ end=/^\ze%s/ keepend]]
    vim.cmd(region:format(MARKER, MARKER) .. " contains=TOP,ampersatMessage")
    vim.cmd("syntax sync fromstart")
    -- It would paint the `_` of every snake_case name red.
    vim.cmd("silent! syntax clear markdownError")
  end
end

--- @type table<vim.treesitter.LanguageTree, true> the parsers whose buffer is in several parts
local divided = setmetatable({}, { __mode = "k" })

--- Has Tree-sitter parse the text after each unclosed block apart from it. Other plugins expect a single tree, so a
--- chat without such a block keeps one.
--- @param buf integer
function M.bound_trees(buf)
  local highlighter = vim.treesitter.highlighter.active[buf]
  if not highlighter then
    return
  end
  local regions, start, last = {}, 0, vim.api.nvim_buf_line_count(buf)
  for _, message in ipairs(require("ampersat.messages").layout(buf).messages) do
    if message.in_fence and message.stop < last then
      table.insert(regions, { { start, 0, message.stop, 0 } })
      start = message.stop
    end
  end
  if start > 0 or divided[highlighter.tree] then
    table.insert(regions, start > 0 and { { start, 0, last, 0 } } or {})
    highlighter.tree:set_included_regions(regions)
    divided[highlighter.tree] = start > 0 or nil
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  vim.api.nvim_buf_call(buf, bound_syntax)
  vim.api.nvim_create_autocmd("Syntax", { group = group, buffer = buf, callback = bound_syntax })
end

return M
