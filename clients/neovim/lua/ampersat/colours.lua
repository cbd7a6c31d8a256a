--- Defines the highlight groups. They are defaults, so a colour scheme or the user can override them.
local M = {}

local LINKS = {
  AmpersatCommand = "Special",
  AmpersatMarker = "Comment",
  AmpersatStatus = "WinBar",
  AmpersatSending = "DiagnosticInfo",
  AmpersatRefused = "DiagnosticError",
  AmpersatHint = "Comment",
}
local TOKENS = { macro = "AmpersatMention", keyword = "AmpersatCommand", comment = "AmpersatMarker" }
local TINT = 0.16

--- @param name string
--- @return vim.api.keyset.get_hl_info
local function resolved(name)
  return vim.api.nvim_get_hl(0, { name = name, link = false })
end

--- A mention is drawn as a chip: text in the `Directory` colour, on a faint background of the same colour.
--- No standard highlight group looks like that.
--- @return vim.api.keyset.highlight
local function chip()
  local ink, paper = resolved("Directory"), resolved("Normal").bg
  local tint = 0
  for shift = 0, 16, 8 do
    local function channel(colour)
      return bit.band(bit.rshift(colour or 0, shift), 255)
    end
    tint = tint + bit.lshift(math.floor(channel(ink.fg) * TINT + channel(paper) * (1 - TINT)), shift)
  end
  return { fg = ink.fg, ctermfg = ink.ctermfg, bg = ink.fg and paper and tint or nil }
end

--- @type table? the colours that we last set for mentions, to distinguish them from colours that the user set
local ours

function M.define()
  local present = resolved("AmpersatMention")
  if vim.tbl_isempty(present) or vim.deep_equal(present, ours) then
    vim.api.nvim_set_hl(0, "AmpersatMention", chip())
    ours = resolved("AmpersatMention")
  end
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { default = true, link = link })
  end
end

local group = vim.api.nvim_create_augroup("ampersat.colours", {})
vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = M.define })
vim.api.nvim_create_autocmd("OptionSet", { group = group, pattern = "background", callback = M.define })

-- A chat's filetype is markdown, so `@lsp.type.macro.markdown` would colour other servers' tokens too.
vim.api.nvim_create_autocmd("LspTokenUpdate", {
  group = group,
  callback = function(event)
    local client, name = vim.lsp.get_client_by_id(event.data.client_id), TOKENS[event.data.token.type]
    if name and client and client.name == "ampersat" then
      vim.lsp.semantic_tokens.highlight_token(event.data.token, event.buf, client.id, name)
    end
  end,
})

return M
