--- Tracks the order in which buffers were visited. It is stored here to avoid setting variables on code buffers.
local M = {}

--- @type table<integer, integer> a number for each buffer; higher is more recent
local visits = {}
local count = 0

--- @type integer? the code buffer in which Visual mode last ended
M.selected = nil

--- @param group integer
function M.watch(group)
  vim.api.nvim_create_autocmd("BufEnter", {
    group = group,
    callback = function(event)
      count = count + 1
      visits[event.buf] = count
    end,
  })
  vim.api.nvim_create_autocmd("ModeChanged", {
    group = group,
    pattern = "[vV\22]*:*",
    callback = function(event)
      if vim.bo[event.buf].buftype == "" and not require("ampersat.documents").language(event.buf) then
        M.selected = event.buf
      end
    end,
  })
end

--- Sorts the buffers in place, with the most recently entered one last.
--- @param buffers integer[]
--- @return integer[]
function M.by_visit(buffers)
  table.sort(buffers, function(a, b)
    return (visits[a] or -a) < (visits[b] or -b)
  end)
  return buffers
end

return M
