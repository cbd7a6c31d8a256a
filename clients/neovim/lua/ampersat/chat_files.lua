--- Renames and deletes chats, and names a new one after its first question.
local documents = require("ampersat.documents")
local say = require("ampersat.say")
local server = require("ampersat.server")
local typing = require("ampersat.typing")

local M = {}

local QUIET_MS = 3000

--- Moves a chat's file. Its buffer keeps its text, cursor and undo history.
--- @param old string
--- @param new string
local function move(old, new)
  local buf, path = documents.find(old), vim.uri_to_fname(new)
  if buf then
    -- The write below must not overwrite another program's change.
    vim.cmd.checktime(tostring(buf))
  end
  local moved, fault = vim.uv.fs_rename(vim.uri_to_fname(old), path)
  if not moved then
    return say(("the chat could not be renamed (%s)"):format(fault), "ERROR")
  end
  require("ampersat.rewrite").note_rename(old, new)
  if buf then
    local former = vim.api.nvim_buf_get_name(buf)
    vim.api.nvim_buf_call(buf, function()
      vim.cmd("silent keepalt file " .. vim.fn.fnameescape(path))
      -- Until it is written once, Neovim takes the file for another's and refuses to save over it.
      vim.cmd("silent noautocmd lockmarks write!")
    end)
    require("ampersat.autosave").note_write(buf)
    for _, left in ipairs(vim.api.nvim_list_bufs()) do
      if vim.api.nvim_buf_get_name(left) == former then
        vim.api.nvim_buf_delete(left, {})
      end
    end
  end
end

--- @param uri string
--- @param title? string by default, the chat's first words
local function rename(uri, title)
  local renamed = server.ask("ampersat/renameChat", { uri = uri, title = title or vim.NIL }, documents.find(uri))
  if renamed and vim.uri_to_fname(renamed.uri) ~= vim.uri_to_fname(uri) then
    move(uri, renamed.uri)
  end
end

--- @param uri string
--- @return boolean
local function is_sending(uri)
  local buf = documents.find(uri)
  return buf ~= nil and (vim.b[buf].ampersat_status or {}).sending == true
end

--- @param uri string
--- @param title? string asked for if it is not given
function M.rename(uri, title)
  if is_sending(uri) then
    return say("a reply is still being written; wait for it or stop it, then rename the chat", "WARN")
  elseif title then
    return rename(uri, title)
  end
  vim.ui.input({ prompt = "New title: " }, function(typed)
    return typed and typed:find("%S") and M.rename(uri, typed)
  end)
end

--- Closes a chat and moves it to the trash, with all that was typed in it.
--- @param uri string
function M.delete(uri)
  local buf = documents.find(uri)
  if buf and documents.language(buf) ~= "ampersat" then
    return say("this is another tool's prompt, not a chat", "WARN")
  end
  local client = server.ready(buf or vim.api.nvim_get_current_buf())
  local fault = client and buf and require("ampersat.files").save(buf)
  if not client or fault then
    return fault and say(("the chat was not deleted, since it could not be saved first (%s)"):format(fault), "ERROR")
  end
  if buf then
    vim.api.nvim_buf_delete(buf, {})
  end
  local trashed = server.request(client, "ampersat/deleteChat", { uri = uri })
  if trashed then
    say("moved the chat to " .. vim.fn.fnamemodify(vim.uri_to_fname(trashed.uri), ":~"))
  end
end

--- A failed send is not a quiet moment: the server offers to restore a reply only under the chat's present name.
--- @param buf integer
--- @return boolean
local function is_quiet(buf)
  return typing.has_paused(QUIET_MS)
    and not is_sending(vim.uri_from_bufnr(buf))
    and vim.list_contains({ "n", "i" }, vim.api.nvim_get_mode().mode)
    and vim.fn.win_gettype() == ""
    and not require("ampersat.review").is_open()
    and not require("ampersat.completion").is_open(buf)
    and not vim.bo[buf].modified
    and not vim.iter(vim.diagnostic.get(buf)):any(function(notice)
      return notice.code == "send-failed"
    end)
end

--- @param buf integer
--- @return boolean
local function has_reply(buf)
  return vim.iter(require("ampersat.messages").layout(buf).messages):any(function(message)
    return message.role == "assistant"
  end)
end

--- Names a chat from the state folder after its first words, at a quiet moment once a reply has ended.
--- @param buf integer
--- @param group integer
function M.watch(buf, group)
  local has_sent = false
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "AmpersatStatus",
    callback = function(event)
      if event.data.buf ~= buf or has_sent or not vim.b[buf].ampersat_status.sending then
        return
      end
      has_sent = true
      typing.when(function()
        return not vim.api.nvim_buf_is_loaded(buf) or is_quiet(buf)
      end, function()
        has_sent = false
        -- The chat of a rewrite is not listed, and its name is never seen.
        if #server.clients({ bufnr = buf }) > 0 and vim.bo[buf].buflisted and has_reply(buf) then
          rename(vim.uri_from_bufnr(buf))
        end
      end)
    end,
  })
end

return M
