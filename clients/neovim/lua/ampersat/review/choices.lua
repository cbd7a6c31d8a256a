--- Holds the files of a review, and which of their hunks the user keeps.
local text = require("ampersat.text")

local M = {}

--- @class ampersat.Hunk
--- @field start integer
--- @field end integer
--- @field lines string[] they replace the zero-based lines of the old text from `start` up to `end`
--- @field skipped? boolean

--- @class ampersat.ReviewFile
--- @field uri string
--- @field oldUri? string
--- @field name string
--- @field before? string
--- @field after? string
--- @field hunks ampersat.Hunk[]
--- @field cautions {line?: integer, message: string}[]
--- @field old string[] the lines of `before`
--- @field new string[] the lines of `after`
--- @field skipped? boolean

--- @class ampersat.Review
--- @field chat string
--- @field title string
--- @field inPlace boolean
--- @field made boolean whether the files have the change already, so that what is skipped is undone
--- @field notes string[]
--- @field files ampersat.ReviewFile[]

--- @param params table the params of `ampersat/review`
--- @return ampersat.Review review in which everything is kept
function M.read(params)
  for _, file in ipairs(require("ampersat.json").without_nulls(params).files) do
    file.old, file.new = text.lines(file.before), text.lines(file.after)
  end
  return params
end

--- @param file ampersat.ReviewFile
--- @return integer[] indexes zero-based
function M.kept_hunks(file)
  local kept = {}
  for index, hunk in ipairs(file.hunks) do
    if not hunk.skipped then
      table.insert(kept, index - 1)
    end
  end
  return kept
end

--- @param file ampersat.ReviewFile
function M.toggle_file(file)
  file.skipped = not file.skipped
  for _, hunk in ipairs(file.hunks) do
    hunk.skipped = file.skipped
  end
end

--- @param file ampersat.ReviewFile
--- @param hunk? ampersat.Hunk nil if the file has none, as when it is only renamed
function M.toggle_hunk(file, hunk)
  if not (hunk and file.before and file.after) then
    return M.toggle_file(file)
  end
  hunk.skipped = not hunk.skipped
  -- A file can be renamed without any of its hunks.
  file.skipped = not file.oldUri and #M.kept_hunks(file) == 0
end

--- @param review ampersat.Review
--- @return integer kept
--- @return integer total the number of hunks, where a file that has none counts as one
function M.count(review)
  local kept, total = 0, 0
  for _, file in ipairs(review.files) do
    kept = kept + (#file.hunks == 0 and not file.skipped and 1 or #M.kept_hunks(file))
    total = total + math.max(#file.hunks, 1)
  end
  return kept, total
end

--- @param review ampersat.Review
--- @return table result of `ampersat/review`
function M.answer(review)
  local files = {}
  for _, file in ipairs(review.files) do
    if not file.skipped then
      table.insert(files, { uri = file.uri, hunks = M.kept_hunks(file) })
    end
  end
  return { files = files }
end

return M
