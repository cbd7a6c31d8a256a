--- Starts a chat, adds a mention to one, or reopens an earlier one.
local documents = require("ampersat.documents")
local say = require("ampersat.say")
local server = require("ampersat.server")
local windows = require("ampersat.windows")

local M = {}

--- @alias ampersat.Lines [integer, integer] the first and last line, one-based

--- @param lines? ampersat.Lines
--- @return table? params of `ampersat/mention` for the current buffer, if it can be mentioned
local function here(lines)
  local buf = vim.api.nvim_get_current_buf()
  local open_files = require("ampersat.open_files")
  if open_files.is_code(buf) and (lines or vim.api.nvim_buf_get_name(buf) ~= "") then
    return { uri = open_files.uri(buf), lines = lines or vim.NIL }
  end
end

--- Discards keys typed while waiting for a chat, which would otherwise run as commands in the code buffer.
function M.drop_typeahead()
  repeat
  until vim.fn.getcharstr(0) == ""
end

--- @param lines? ampersat.Lines
function M.new(lines)
  local chat = server.ask("ampersat/newChat", { near = vim.NIL, mention = here(lines) or vim.NIL })
  if chat then
    windows.open_chat(chat.uri)
    vim.cmd.startinsert({ bang = true })
  else
    M.drop_typeahead()
  end
end

--- @param buf integer
--- @param mention string
local function append(buf, mention)
  local last = vim.api.nvim_buf_get_lines(buf, -2, -1, true)[1]
  -- Appending to a marker, a code fence, a command or `---` would break it, so the mention gets a new line.
  if last:find("<!-- chat:", 1, true) or last:find("^%s*[`~][`~][`~]") or last:find("^[/!]") or last == "---" then
    vim.api.nvim_buf_set_lines(buf, -1, -1, true, { "", mention .. " " })
  else
    vim.api.nvim_buf_set_text(buf, -1, #last, -1, #last, { (last:find("%S$") and " " or "") .. mention .. " " })
  end
end

--- @param lines? ampersat.Lines
function M.add(lines)
  local params, root = here(lines), documents.root(vim.api.nvim_get_current_buf())
  if not params then
    return say("this buffer cannot be mentioned; run this from a source file", "WARN")
  end
  local chat = vim.iter(require("ampersat.focus").by_visit(documents.loaded())):rfind(function(buf)
    return documents.root(buf) == root
  end)
  if not chat then
    return M.new(lines)
  end
  local mention = server.ask("ampersat/mention", params)
  if mention then
    append(chat, mention.text)
    windows.enter_chat(chat)
    vim.cmd.startinsert({ bang = true })
  else
    M.drop_typeahead()
  end
end

--- @param chat {uri: string, title: string, branch: string?, age: string, line: integer?, match: string?}
--- @return ampersat.Item
local function item_of(chat)
  local detail = ("(%s%s)"):format(chat.branch and chat.branch .. ", " or "", chat.age)
  return vim.tbl_extend("force", chat, { label = chat.title, detail = detail, excerpt = chat.match })
end

--- @param chat? table
--- @param action? "rename"|"delete"
local function open_choice(chat, action)
  if chat and action then
    require("ampersat.chat_files")[action](chat.uri)
  elseif chat then
    windows.open_chat(chat.uri)
    if chat.line then
      vim.cmd(("normal! %dGzvzz"):format(chat.line))
    end
  end
end

--- @param words? string if given, only the chats in which these words were said are listed
function M.pick(words)
  local client = server.ready(vim.api.nvim_get_current_buf())
  local function search(query)
    local found = server.request(client, "ampersat/chats", { near = vim.NIL, query = query })
    return vim.tbl_map(item_of, require("ampersat.json").without_nulls(found or {}))
  end
  if not client then
    return
  end
  local first = search(words or "")
  if #first == 0 then
    return say(
      words and "no chat matches; try fewer words" or "this project has no chats; start one with :Ampersat new"
    )
  end
  require("ampersat.picker").choose({
    title = "Chats",
    kind = "ampersat.chats",
    query = words,
    search = function(query)
      return query == (words or "") and first or search(query)
    end,
    actions = { { key = "<C-r>", name = "rename" }, { key = "<C-x>", name = "delete" } },
  }, open_choice)
end

return M
