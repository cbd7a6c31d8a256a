--- Defines the highlight groups. They are defaults, so a colour scheme or the user can override them.
local M = {}

local LINKS = {
  AmpersatCommand = "Special",
  AmpersatMarker = "Comment",
  AmpersatStatus = "WinBar",
  AmpersatSending = "DiagnosticInfo",
  AmpersatRefused = "DiagnosticError",
  AmpersatHint = "Comment",
  AmpersatTitle = "Title",
  AmpersatUser = "Title",
  AmpersatReply = "Title",
  AmpersatRule = "NonText",
  AmpersatCost = "Comment",
  AmpersatKey = "Special",
  AmpersatLens = "Comment",
  AmpersatFile = "StatusLine",
  AmpersatCaution = "DiagnosticWarn",
  AmpersatSkipped = "DiagnosticDeprecated",
}
local TOKENS = { macro = "AmpersatMention", keyword = "AmpersatCommand", comment = "AmpersatMarker" }
local TINT = 0.16

--- @param name string
--- @return vim.api.keyset.get_hl_info
local function resolved(name)
  return vim.api.nvim_get_hl(0, { name = name, link = false })
end

--- @param ink? integer
--- @param share? number
--- @return integer? colour the background with a little of `ink` mixed in, if both are known
local function tinted(ink, share)
  share = share or TINT
  local paper, tint = resolved("Normal").bg, 0
  for shift = 0, 16, 8 do
    local function channel(colour)
      return bit.band(bit.rshift(colour or 0, shift), 255)
    end
    tint = tint + bit.lshift(math.floor(channel(ink) * share + channel(paper) * (1 - share)), shift)
  end
  return ink and paper and tint or nil
end

--- Returns the groups that look like no standard group. A mention is text in the `Directory` colour on a faint
--- background of that colour. A changed line has only a background, so that its syntax colours show.
--- @return table<string, vim.api.keyset.highlight>
local function mixed()
  local ink = resolved("Directory")
  local groups = { AmpersatMention = { fg = ink.fg, ctermfg = ink.ctermfg, bg = tinted(ink.fg) } }
  groups.AmpersatCode = { bg = tinted(resolved("Normal").fg, TINT / 3) }
  groups.AmpersatCodeText = { fg = resolved("Normal").fg }
  groups.AmpersatUserLine = { bg = tinted(resolved("Normal").fg), cterm = { underline = true } }
  for name, standard in pairs({ AmpersatAdded = resolved("Added"), AmpersatRemoved = resolved("Removed") }) do
    local background = tinted(standard.fg)
    groups[name] = { bg = background, fg = not background and standard.fg or nil, ctermfg = standard.ctermfg }
  end
  return groups
end

--- @type table<string, table> the colours that we last set, to distinguish them from colours that the user set
local ours = {}

function M.define()
  for name, colours in pairs(mixed()) do
    local present = resolved(name)
    if vim.tbl_isempty(present) or vim.deep_equal(present, ours[name]) then
      vim.api.nvim_set_hl(0, name, colours)
      ours[name] = resolved(name)
    end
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
