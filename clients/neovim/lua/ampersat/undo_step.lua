--- Makes an edit an undo step of its own, even while the user is typing in that buffer.
local function break_undo()
  -- Setting 'undolevels' closes the open undo step, in Insert mode too.
  vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
end

--- @param buf integer
--- @param edit fun() runs with `buf` as the current buffer
return function(buf, edit)
  vim.api.nvim_buf_call(buf, function()
    break_undo()
    edit()
    break_undo()
  end)
end
