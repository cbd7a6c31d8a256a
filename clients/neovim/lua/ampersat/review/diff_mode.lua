--- Puts the two panes of a review in diff mode, with the server's hunks as the differences. Neovim's own comparison
--- could pair lines of different files, and would follow a 'diffopt' that ignores white space.
local M = {}

--- @type string[] the differences in the format of diff(1), while 'diffexpr' is ours
local commands = {}

--- @param span {first: integer, count: integer}
--- @return string
local function range(span)
  return span.count == 0 and tostring(span.first - 1) or ("%d,%d"):format(span.first, span.first + span.count - 1)
end

--- Implements 'diffexpr'. Neovim first tests it on two files of one line each.
function M.write_differences()
  local is_test = #vim.fn.readfile(vim.v.fname_in, "", 2) == 1
  vim.fn.writefile(is_test and { "1c1" } or commands, vim.v.fname_out)
end

--- @param review ampersat.Review
--- @param old ampersat.ShownPane
--- @param new ampersat.ShownPane
--- @param fill fun() puts the rows in the panes' buffers
function M.show(review, old, new, fill)
  commands = {}
  for _, file in ipairs(review.files) do
    for _, hunk in ipairs(file.hunks) do
      local from, to = old.spans[hunk], new.spans[hunk]
      table.insert(commands, range(from) .. (from.count == 0 and "a" or to.count == 0 and "d" or "c") .. range(to))
    end
  end
  -- The option is global, so it is set only for this one comparison.
  local users = vim.o.diffexpr
  vim.o.diffexpr = "v:lua.require'ampersat.review.diff_mode'.write_differences()"
  local shown, fault = pcall(function()
    fill()
    for _, pane in ipairs({ old, new }) do
      -- Unlike :diffthis, this changes no global option.
      local options = vim.wo[pane.win][0]
      options.diff, options.scrollbind, options.cursorbind = true, true, true
    end
    vim.api.nvim_win_call(new.win, vim.cmd.diffupdate)
  end)
  vim.o.diffexpr = users
  assert(shown, fault)
end

return M
