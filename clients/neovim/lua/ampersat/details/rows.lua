--- Lays out the details of a turn for a window of any width: what was not sent whole, what was, and the look-ups.
local text = require("ampersat.text")

local M = {}

--- @class ampersat.Piece
--- @field source string
--- @field label string
--- @field tokens integer
--- @field state string
--- @field why? string
--- @field text? string
--- @field uri? string
--- @field line? integer

--- @class ampersat.Details
--- @field title string
--- @field headline string
--- @field tokens integer
--- @field budget integer
--- @field notes string[]
--- @field pieces ampersat.Piece[]
--- @field steps {call: string, result: string, isError: boolean}[]

--- @class ampersat.DetailsRow
--- @field chunks [string, string?][]
--- @field entry? {fold: integer?, last: integer?, uri: string?, line: integer?} the piece or step; lines from 1

local INDENT = "    "
--- A tight budget drops dozens of automatic pieces, which would push what was sent out of sight.
local MAX_LEFT_OUT = 6
local STATES = { denied = "AmpersatRefused", unresolved = "AmpersatRefused", pending = "AmpersatHint" }

--- @param tokens integer
--- @return string
local function amount(tokens)
  return tokens == 0 and "" or tokens < 1000 and tostring(tokens) or ("%.1fk"):format(tokens / 1000)
end

--- @param rows ampersat.DetailsRow[]
--- @param words string
--- @param colour? string
--- @param width integer
local function add_paragraph(rows, words, colour, width)
  for _, line in ipairs(text.wrap(words, width)) do
    table.insert(rows, { chunks = { { line, colour } } })
  end
end

--- Adds a line for a piece or a step, its reason, and its text. The fold of the text starts on the last of the lines
--- before it, which is all that shows of a closed fold.
--- @param rows ampersat.DetailsRow[]
--- @param part {label: string, columns: [string, string?][], why: string?, text: string?, uri: string?, line: integer?}
--- @param width integer
local function add_entry(rows, part, width)
  local entry, lines = { uri = part.uri, line = part.line }, text.lines(part.text)
  local room = vim.iter(part.columns):fold(width - 2, function(left, column)
    return left - vim.api.nvim_strwidth(column[1])
  end)
  local label = text.cut_middle(part.label, room)
  local chunks = {
    { #lines > 0 and "▸ " or "  ", "AmpersatKey" },
    { label .. (" "):rep(room - vim.api.nvim_strwidth(label)), part.uri and "Directory" },
  }
  table.insert(rows, { chunks = vim.list_extend(chunks, part.columns), entry = entry })
  for _, line in ipairs(text.wrap(part.why or "", width - #INDENT)) do
    table.insert(rows, { chunks = { { INDENT .. line, "AmpersatHint" } }, entry = entry })
  end
  entry.fold = #lines > 0 and #rows or nil
  for _, line in ipairs(lines) do
    table.insert(rows, { chunks = { { "  │ ", "AmpersatRule" }, { line } }, entry = entry })
  end
  entry.last = #rows
end

--- @param rows ampersat.DetailsRow[]
--- @param title string
--- @param parts table[] for `add_entry`
--- @param width integer
--- @param limit number from this part on, they share one fold
local function add_section(rows, title, parts, width, limit)
  if #parts > 0 then
    vim.list_extend(rows, { { chunks = {} }, { chunks = { { ("%s (%d)"):format(title, #parts), "Title" } } } })
  end
  local rest = {}
  for index, part in ipairs(parts) do
    if index == limit and #parts > limit then
      local chunks = { { "▸ ", "AmpersatKey" }, { ("%d more"):format(#parts - limit + 1), "AmpersatHint" } }
      table.insert(rows, { chunks = chunks, entry = rest })
      rest.fold = #rows
    end
    add_entry(rows, part, width)
  end
  rest.last = #rows
end

--- @param piece ampersat.Piece
--- @return table part
local function part_of(piece)
  local is_whole = piece.state == "sent"
  local kind = is_whole and { "  " .. piece.source, "AmpersatHint" }
    or { "  " .. piece.state, STATES[piece.state] or "AmpersatCaution" }
  return vim.tbl_extend("force", piece, { columns = { kind, { ("%7s"):format(amount(piece.tokens)) } } })
end

--- @param details ampersat.Details
--- @param width integer
--- @return ampersat.DetailsRow[]
function M.of(details, width)
  local rows, whole, others = {}, {}, {}
  add_paragraph(rows, details.headline, nil, width)
  local used = math.min(math.ceil(width * details.tokens / math.max(details.budget, 1)), width)
  local colour = details.tokens > details.budget and "AmpersatRefused" or "AmpersatSending"
  table.insert(rows, { chunks = { { ("━"):rep(used), colour }, { ("─"):rep(width - used), "AmpersatRule" } } })
  for _, piece in ipairs(details.pieces) do
    table.insert(piece.state == "sent" and whole or others, part_of(piece))
  end
  local steps = vim.tbl_map(function(step)
    return {
      label = step.call,
      text = step.result,
      columns = { { step.isError and "  failed" or "", "AmpersatRefused" } },
    }
  end, details.steps)
  add_section(rows, "Cut or left out", others, width, MAX_LEFT_OUT)
  add_section(rows, "In full", whole, width, math.huge)
  add_section(rows, "Look-ups", steps, width, math.huge)
  for _, note in ipairs(details.notes) do
    table.insert(rows, { chunks = {} })
    add_paragraph(rows, note, "AmpersatHint", width)
  end
  return rows
end

return M
