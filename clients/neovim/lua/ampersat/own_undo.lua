--- Undoes the user's own last change while a reply streams. A plain `u` would take back only the reply's last chunk,
--- which the server then puts back, so it would never reach the typo.
local M = {}

--- Each number is that of an undo step, as |changenr()| gives it.
--- @class ampersat.Steps
--- @field first integer the step that began the reply
--- @field placed table<integer, true> the steps that hold its text
--- @field typing_from integer the step before Insert mode last began
--- @field typing_to integer the step at which it last ended

--- @type table<integer, ampersat.Steps>
local steps = {}

--- Notes an edit that the server has just made to the current buffer.
--- @param is_first boolean
function M.note_placed(is_first)
  local buf, step = vim.api.nvim_get_current_buf(), vim.fn.changenr()
  if is_first or not steps[buf] then
    steps[buf] = { first = step, placed = {}, typing_from = step, typing_to = step }
  end
  steps[buf].placed[step] = true
end

--- @return string keys those that `u` stands for at this moment
function M.keys()
  local is_streaming = steps[vim.api.nvim_get_current_buf()] and (vim.b.ampersat_status or {}).sending
  return is_streaming and vim.bo.modifiable and "<Cmd>lua require('ampersat.own_undo').undo()<CR>" or "u"
end

function M.undo()
  local buf = vim.api.nvim_get_current_buf()
  local known, draft = steps[buf], vim.iter(require("ampersat.messages").layout(buf).messages):last()
  local in_draft = draft and vim.fn.line(".") > draft.row
  while vim.fn.changenr() > known.first and known.placed[vim.fn.changenr()] do
    vim.cmd("silent undo")
  end
  local step = vim.fn.changenr()
  -- Chunks that arrive during Insert mode cut the typing into many steps.
  if step > known.typing_from and step <= known.typing_to then
    vim.cmd("silent undo " .. known.typing_from)
  elseif step > known.first then
    vim.cmd("silent undo")
  end
  if in_draft then
    require("ampersat.windows").to_end(0)
  end
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  steps[buf] = nil
  vim.api.nvim_create_autocmd({ "InsertEnter", "InsertLeave" }, {
    group = group,
    buffer = buf,
    callback = function(event)
      if steps[buf] then
        steps[buf][event.event == "InsertEnter" and "typing_from" or "typing_to"] = vim.fn.changenr()
      end
    end,
  })
end

return M
