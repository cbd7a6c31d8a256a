--- Finds the messages and code blocks of a chat. It is redrawn at every key, which cannot wait for the server.
local M = {}

--- @class ampersat.ChatMessage
--- @field role string
--- @field title? string nil if its marker is not in a heading
--- @field flags string[]
--- @field row integer zero-based, that of its marker
--- @field stop integer the row of the next marker, or the number of lines
--- @field opening? string its first line of text
--- @field in_fence? boolean whether it ends inside a code block

--- @class ampersat.Layout
--- @field messages ampersat.ChatMessage[]
--- @field at_row table<integer, ampersat.ChatMessage> each message, by the row of its marker
--- @field blocks {row: integer, stop: integer, language: string?}[] from each opening fence to where its code stops
--- @field code table<integer, "plain"|"removed"|"added"> the rows of code blocks, with their fences
--- @field tick integer

--- @param line string
--- @return string? role
--- @return string? attributes
--- @return string? title
function M.marker(line)
  if not line:find("<!-- chat:", 1, true) then
    return nil
  end
  local title, role, attributes = line:match("^ ? ? ?#+%s+(.-)%s*<!%-%- chat:(%a+)(.-)%-%->%s*$")
  if role then
    return role, attributes, title
  end
  return line:match("^<!%-%- chat:(%a+)(.-)%-%->")
end

local DIVIDERS = { ["<<<<<<< SEARCH"] = "removed", ["======="] = "added", [">>>>>>> REPLACE"] = "plain" }

--- @param line string
--- @return string? part the one of a SEARCH/REPLACE block that this line starts
function M.divider(line)
  return DIVIDERS[line]
end

--- @param line string
--- @param fence? string the one that is open above the line
--- @return string? fence the one that is open below it
local function fence_after(line, fence)
  local run, rest = line:match("^[%s>*+%d.)-]*([`~][`~][`~]+)(.*)")
  if not run then
    return fence
  elseif fence then
    return not (vim.startswith(run, fence) and not rest:find("%S")) and fence or nil
  end
  return not rest:find("`", 1, true) and run or nil
end

--- @param buf integer
--- @return ampersat.Layout
local function scan(buf)
  local layout = { messages = {}, at_row = {}, blocks = {}, code = {}, tick = vim.api.nvim_buf_get_changedtick(buf) }
  local message, fence, part = {}, nil, nil
  for number, line in ipairs(vim.api.nvim_buf_get_lines(buf, 0, -1, true)) do
    local role, attributes, title = M.marker(line)
    if role then
      local flags = vim.split(attributes, "%s+", { trimempty = true })
      message, fence = { role = role, title = title, flags = flags, row = number - 1 }, nil
      table.insert(layout.messages, message)
      layout.at_row[message.row] = message
    else
      local above = fence
      fence = fence_after(line, fence)
      if fence and not above then
        part = "plain"
        table.insert(layout.blocks, { row = number - 1, stop = number, language = line:match("[`~]%s*([%w_]+)") })
      elseif fence then
        local next_part = DIVIDERS[line]
        part = (next_part ~= "added" or part == "removed") and next_part or part
        layout.blocks[#layout.blocks].stop = number
      end
      layout.code[number - 1] = fence and not DIVIDERS[line] and part or (above or fence) and "plain"
      message.opening = message.opening or line:match("%S.*")
    end
    message.stop, message.in_fence = number, fence ~= nil
  end
  return layout
end

--- @type table<integer, ampersat.Layout>
local layouts = {}

--- @param buf integer
--- @return ampersat.Layout
function M.layout(buf)
  if not layouts[buf] or layouts[buf].tick ~= vim.api.nvim_buf_get_changedtick(buf) then
    layouts[buf] = scan(buf)
  end
  return layouts[buf]
end

--- @param buf integer
function M.forget(buf)
  layouts[buf] = nil
end

--- @param buf integer
--- @param row integer zero-based
--- @return ampersat.ChatMessage?
function M.at(buf, row)
  return vim.iter(M.layout(buf).messages):rfind(function(message)
    return message.row <= row
  end)
end

return M
