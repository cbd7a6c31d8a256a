--- Shows the server's inlay hints. Neovim's own display wraps one in the middle of a number, and draws them only once
--- for each version of a buffer, though a cost also changes with its file. A marker's hint goes in its heading.
local messages = require("ampersat.messages")
local text = require("ampersat.text")

local M = {}

local namespace = vim.api.nvim_create_namespace("ampersat.hints")

--- @class ampersat.Hints
--- @field tick integer the version of the buffer that they are for
--- @field inline {row: integer, column: integer, label: string}[] in order
--- @field totals table<string, string> by the flags of a reply's marker, which stay the same when it moves
--- @field draft? string

--- @type table<integer, ampersat.Hints>
local known = {}

--- @param buf integer
--- @param message ampersat.ChatMessage
--- @return string? total what a reply cost, or what the draft will
function M.total(buf, message)
  local hints = known[buf]
  if hints and message.role == "user" then
    return message.stop == vim.api.nvim_buf_line_count(buf) and hints.draft or nil
  end
  return hints and hints.totals[table.concat(message.flags, " ")]
end

--- @param buf integer
local function draw(buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local win = buf == vim.api.nvim_get_current_buf() and vim.api.nvim_get_current_win() or vim.fn.win_findbuf(buf)[1]
  for _, hint in ipairs(win and known[buf].inline or {}) do
    local width = text.width(win)
    local room = width - vim.fn.virtcol({ hint.row + 1, hint.column }, false, win) % width
    local padding = vim.wo[win].wrap and vim.api.nvim_strwidth(hint.label) >= room and room or 1
    vim.api.nvim_buf_set_extmark(buf, namespace, hint.row, hint.column, {
      virt_text = { { (" "):rep(padding) }, { hint.label, "AmpersatCost" } },
      virt_text_pos = "inline",
      right_gravity = false,
    })
  end
end

--- Handles `textDocument/inlayHint`.
--- @param hints? lsp.InlayHint[]
--- @param context lsp.HandlerContext
function M.handle(_, hints, context)
  local buf, client = context.bufnr, vim.lsp.get_client_by_id(context.client_id)
  if not (client and type(hints) == "table" and vim.api.nvim_buf_is_loaded(buf)) then
    return
  elseif vim.lsp.util.buf_versions[buf] ~= context.version then
    return
  end
  local found = { tick = context.version, inline = {}, totals = {} }
  for _, hint in ipairs(hints) do
    local row, column = require("ampersat.positions").locate(buf, hint.position, client.offset_encoding)
    local message = messages.layout(buf).at_row[row]
    if not (message and message.title) then
      table.insert(found.inline, { row = row, column = column, label = hint.label })
    elseif message.role == "user" then
      found.draft = hint.label
    else
      found.totals[table.concat(message.flags, " ")] = hint.label
    end
  end
  known[buf] = found
  draw(buf)
  require("ampersat.headings").redraw(buf)
end

--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  known[buf] = nil
  vim.api.nvim_create_autocmd({ "WinResized", "BufWinEnter" }, {
    group = group,
    callback = vim.schedule_wrap(function()
      if known[buf] and vim.api.nvim_buf_is_loaded(buf) and known[buf].tick == vim.lsp.util.buf_versions[buf] then
        draw(buf)
      end
    end),
  })
  -- No event says that the user has turned inlay hints off.
  vim.api.nvim_create_autocmd("CursorMoved", {
    group = group,
    buffer = buf,
    callback = function()
      if known[buf] and not vim.lsp.inlay_hint.is_enabled({ bufnr = buf }) then
        known[buf] = nil
        vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
      end
    end,
  })
end

return M
