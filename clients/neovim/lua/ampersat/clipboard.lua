local M = {}

--- Handles `ampersat/clipboard`.
--- @param params {text: string}
function M.handle(_, params)
  vim.fn.setreg('"', params.text)
  if vim.fn.has("clipboard") == 1 then
    vim.fn.setreg("+", params.text)
  else
    require("ampersat.say")("no clipboard tool was found (:help clipboard); copied to the unnamed register only")
  end
  return vim.NIL
end

return M
