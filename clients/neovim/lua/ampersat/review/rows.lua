--- Lays out a review as rows of text: all the files one below another, in two panes (before and after) or in one.
local text = require("ampersat.text")

local M = {}

local CONTEXT_LINES = 3

--- @class ampersat.Row
--- @field text string
--- @field kind "header"|"note"|"gap"|"context"|"removed"|"added"
--- @field file? ampersat.ReviewFile
--- @field hunk? ampersat.Hunk
--- @field source? string[] the version of the file that the line comes from
--- @field number? integer the line's number in `source`, one-based

--- @class ampersat.Pane
--- @field rows ampersat.Row[]
--- @field headers table<ampersat.ReviewFile, integer> the row of each file's name
--- @field spans table<ampersat.Hunk, {first: integer, count: integer}> the rows of each hunk; there may be none

--- @class ampersat.Layout
--- @field split boolean whether there are two panes
--- @field width integer the width to which notes are wrapped
--- @field whole boolean whether to show all of each file, and not only the lines near a change
--- @field in_place boolean

--- @param file ampersat.ReviewFile
--- @return table<integer, true> lines the zero-based lines of the old text that are near a hunk or have a caution
local function lines_of_interest(file)
  local wanted = {}
  for _, hunk in ipairs(file.hunks) do
    for line = hunk.start - CONTEXT_LINES, hunk["end"] + CONTEXT_LINES - 1 do
      wanted[line] = true
    end
  end
  for _, caution in ipairs(file.cautions) do
    wanted[caution.line or -1] = true
  end
  return wanted
end

--- Returns what is said before the first change. With one file, a caution about a line is shown at that line only.
--- @param review ampersat.Review
--- @return string[]
local function opening_notes(review)
  local notes = vim.list_slice(review.notes)
  for _, file in ipairs(review.files) do
    for _, caution in ipairs(file.cautions) do
      if #review.files > 1 or not caution.line then
        table.insert(notes, caution.message)
      end
    end
  end
  return notes
end

--- @param file ampersat.ReviewFile
--- @return string
local function heading(file)
  local added, removed = 0, 0
  for _, hunk in ipairs(file.hunks) do
    added, removed = added + #hunk.lines, removed + hunk["end"] - hunk.start
  end
  return ("%s (+%d -%d)"):format(file.name:gsub("%c", "?"), added, removed)
end

--- @param review ampersat.Review
--- @param layout ampersat.Layout
--- @return ampersat.Pane[] panes the last one shows the new text
function M.build(review, layout)
  local new = { rows = {}, headers = {}, spans = {} }
  local old = layout.split and { rows = {}, headers = {}, spans = {} } or new

  --- @param row ampersat.Row
  --- @param old_row? ampersat.Row what the left pane shows beside it, if that differs
  local function add(row, old_row)
    table.insert(new.rows, row)
    if layout.split then
      table.insert(old.rows, old_row or row)
    end
  end

  --- @param notes string[]
  --- @param file? ampersat.ReviewFile
  local function add_notes(notes, file)
    for _, note in ipairs(notes) do
      for index, line in ipairs(text.wrap(note, layout.width - 2)) do
        local blank = { text = "", kind = "gap", file = file }
        add({ text = (index == 1 and "! " or "  ") .. line, kind = "note", file = file }, blank)
      end
    end
  end

  local pending = opening_notes(review)

  --- @param file ampersat.ReviewFile
  local function add_file(file)
    add({ text = heading(file), kind = "header", file = file })
    old.headers[file], new.headers[file] = #old.rows, #new.rows
    local wanted, at, shift = lines_of_interest(file), 0, 0

    local function code(kind, source, number, hunk)
      return { text = source[number], kind = kind, file = file, hunk = hunk, source = source, number = number }
    end

    local function add_cautions(first, last)
      for _, caution in ipairs(file.cautions) do
        if caution.line and caution.line >= first and caution.line <= last then
          add_notes({ caution.message }, file)
        end
      end
    end

    local function add_context(stop)
      for line = at, stop - 1 do
        if layout.whole or wanted[line] then
          if not layout.whole and not wanted[line - 1] and new.rows[#new.rows].kind ~= "header" then
            add({ text = "⋯", kind = "gap", file = file })
          end
          add_cautions(line, line)
          add(code("context", file.new, line + 1 + shift), code("context", file.old, line + 1))
        end
      end
    end

    for _, hunk in ipairs(file.hunks) do
      add_context(hunk.start)
      add_notes(pending, file)
      pending = {}
      add_cautions(hunk.start, hunk["end"] - 1)
      local old_first, new_first = #old.rows + 1, #new.rows + 1
      for number = hunk.start + 1, hunk["end"] do
        table.insert(old.rows, code("removed", file.old, number, hunk))
      end
      for index = 1, #hunk.lines do
        table.insert(new.rows, code("added", file.new, hunk.start + shift + index, hunk))
      end
      old.spans[hunk] = { first = old_first, count = #old.rows + 1 - old_first }
      new.spans[hunk] = { first = new_first, count = #new.rows + 1 - new_first }
      at, shift = hunk["end"], shift + #hunk.lines - (hunk["end"] - hunk.start)
    end
    add_context(#file.old)
    add_cautions(#file.old, math.huge)
    -- This row also gives the cursor a place at a hunk that only removes the file's last lines.
    add({ text = "", kind = "gap", file = file })
  end

  -- A review in place starts scrolled to the first hunk, so its notes go there.
  if not layout.in_place or #review.files[1].hunks == 0 then
    add_notes(pending)
    pending = {}
  end
  vim.tbl_map(add_file, review.files)
  return layout.split and { old, new } or { new }
end

return M
