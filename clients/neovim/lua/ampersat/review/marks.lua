--- Draws what is not text in a review: line numbers, the colours of changes, what is skipped, and the keys.
local choices = require("ampersat.review.choices")
local text = require("ampersat.text")

local M = {}

local namespace = vim.api.nvim_create_namespace("ampersat.review")

local SIGNS = { added = "%#Added#+", removed = "%#Removed#-" }
local LINE_COLOURS = { header = "AmpersatFile", note = "AmpersatCaution", gap = "AmpersatHint" }
local CHANGE_COLOURS = { added = "AmpersatAdded", removed = "AmpersatRemoved" }

--- The width of the line numbers and signs.
M.GUTTER = 7

--- @param row? ampersat.Row
--- @return string column for 'statuscolumn'
function M.gutter(row)
  if not (row and row.number) or vim.v.virtnum ~= 0 then
    return (" "):rep(M.GUTTER)
  end
  return ("%%#LineNr#%5d%s "):format(row.number, row.hunk and not row.hunk.skipped and SIGNS[row.kind] or " ")
end

--- @param file ampersat.ReviewFile
--- @param skipped string the word for what is skipped
--- @return string
local function state_of(file, skipped)
  local kept = #choices.kept_hunks(file)
  return file.skipped and skipped or kept < #file.hunks and ("%d of %d kept"):format(kept, #file.hunks) or "kept"
end

--- @param pane ampersat.ShownPane
--- @param in_diff_mode boolean whether Neovim colours the changes
--- @param made boolean as in the review
function M.draw(pane, in_diff_mode, made)
  local word = made and "to undo" or "skipped"
  vim.api.nvim_buf_clear_namespace(pane.buf, namespace, 0, -1)
  local function mark(index, options)
    vim.api.nvim_buf_set_extmark(pane.buf, namespace, index - 1, 0, options)
  end
  local function label(index, words, colour)
    mark(index, { virt_text = { { (" %s "):format(words), colour } }, virt_text_pos = "right_align" })
  end
  for index, row in ipairs(pane.rows) do
    local skipped = row.hunk and row.hunk.skipped
    local colour = LINE_COLOURS[row.kind] or not (in_diff_mode or skipped) and CHANGE_COLOURS[row.kind]
    if colour then
      -- The low priority lets the colours of the syntax show on this background.
      mark(index, { end_row = index, hl_group = colour, hl_eol = true, priority = 10 })
    end
    if skipped and row.kind == "added" then
      mark(index, { end_col = #row.text, hl_group = "AmpersatSkipped" })
    end
  end
  for file, index in pairs(pane.headers) do
    label(index, state_of(file, word), file.skipped and "AmpersatCaution" or "AmpersatFile")
  end
  for hunk, span in pairs(pane.spans) do
    if hunk.skipped and span.count > 0 then
      label(span.first, word, "AmpersatCaution")
    end
  end
end

--- @param review ampersat.Review
--- @return integer
local function count_notes(review)
  return vim.iter(review.files):fold(#review.notes, function(count, file)
    return count + #file.cautions
  end)
end

--- Returns the window bars, which name the keys. If they do not all fit, the last ones are left out.
--- @param review ampersat.Review
--- @param panes ampersat.ShownPane[]
--- @return string[] bars one for each pane
function M.bars(review, panes)
  local skip = review.made and "undo" or "skip"
  local hints = {
    { "accept", (review.made and "keep %d/%d" or "accept %d/%d"):format(choices.count(review)) },
    { "cancel", "cancel" },
    { "skip-hunk", skip },
  }
  local several = #review.files > 1
  vim.list_extend(hints, review.inPlace and { { "revise", "revise" } } or {})
  vim.list_extend(hints, several and { { "skip-file", skip .. " file" } } or {})
  table.insert(hints, { "next-hunk", "hunk" })
  vim.list_extend(hints, several and { { "next-file", "file" } } or {})
  table.insert(hints, { "context", "context" })

  local notes, bars = count_notes(review), {}
  for index = #panes, 1, -1 do
    local warning = notes > 0 and index == #panes and (" !%d "):format(notes) or ""
    local bar, room = "%#AmpersatCaution#" .. warning, vim.api.nvim_win_get_width(panes[index].win) - #warning
    while hints[1] do
      local key = require("ampersat.keys").key(hints[1][1], panes[index].buf)
      room = room - (key and #key + #hints[1][2] + 3 or 0)
      if room < 0 then
        break
      end
      local words = table.remove(hints, 1)[2]
      bar = bar .. (key and ("%%#AmpersatKey# %s %%#AmpersatStatus#%s "):format(text.for_bar(key), words) or "")
    end
    bars[index] = bar .. "%<%#AmpersatStatus#"
  end
  return bars
end

return M
