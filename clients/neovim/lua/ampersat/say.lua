--- Shows a message without a hit-enter prompt. What does not fit the command line is shown above it until the next key.
local COLOURS = { INFO = "None", WARN = "WarningMsg", ERROR = "ErrorMsg" }
local namespace = vim.api.nvim_create_namespace("ampersat.say")

--- @alias ampersat.Message {text: string, level: string}

--- @type integer?
local popup

--- @type ampersat.Message[] the warnings and errors since the last key, which a later message must not replace
local unread = {}

local function close_popup()
  if popup then
    pcall(vim.api.nvim_win_close, popup, true)
  end
  popup = nil
end

--- @param messages ampersat.Message[]
local function open_popup(messages)
  local buf, height = vim.api.nvim_create_buf(false, true), 0
  vim.bo[buf].bufhidden = "wipe"
  for _, message in ipairs(messages) do
    local lines = require("ampersat.text").wrap(message.text, vim.o.columns)
    vim.api.nvim_buf_set_lines(buf, height, -1, false, lines)
    vim.api.nvim_buf_set_extmark(buf, namespace, height, 0, {
      end_row = height + #lines - 1,
      end_col = #lines[#lines],
      hl_group = COLOURS[message.level],
    })
    height = height + #lines
  end
  popup = vim.api.nvim_open_win(buf, false, {
    relative = "editor",
    anchor = "SW",
    row = vim.o.lines,
    col = 0,
    width = vim.o.columns,
    height = height,
    zindex = 210,
    style = "minimal",
    border = "none",
    focusable = false,
    noautocmd = true,
  })
  vim.wo[popup].winhighlight = "NormalFloat:MsgArea"
  vim.api.nvim_win_set_height(popup, vim.api.nvim_win_text_height(popup, {}).all)
end

--- Adds a message to |:messages| without showing it.
--- @param message ampersat.Message
local function record(message)
  local users = vim.o.messagesopt
  vim.o.messagesopt = users:gsub("hit%-enter", "wait:0")
  vim.api.nvim_echo({ { message.text, COLOURS[message.level] } }, true, {})
  vim.cmd("redraw | echo ''")
  vim.o.messagesopt = users
end

local function on_key()
  local shown = popup
  unread = {}
  vim.on_key(nil, namespace)
  vim.schedule(function()
    if popup == shown then
      close_popup()
    end
  end)
end

--- @param message ampersat.Message
local function show(message)
  close_popup()
  -- A message that follows another with no redraw between them also causes a prompt.
  vim.cmd.redraw()
  local room = (vim.o.cmdheight - 1) * vim.o.columns + vim.v.echospace
  if #unread > 0 or message.text:find("\n") or vim.api.nvim_strwidth(message.text) > room then
    record(message)
    open_popup(vim.list_extend(vim.list_slice(unread), { message }))
  else
    vim.notify(message.text, vim.log.levels[message.level])
  end
  if message.level ~= "INFO" then
    table.insert(unread, message)
  end
  vim.on_key(on_key, namespace)
end

--- @param text string
--- @param level? "INFO"|"WARN"|"ERROR"
return function(text, level)
  local message = { text = "Ampersat: " .. text, level = level or "INFO" }
  if type(vim.notify) == "function" and debug.getinfo(vim.notify, "S").source:find("vim/_[%w/]*editor") then
    vim.schedule(function()
      show(message)
    end)
  else
    -- A plugin shows the notifications.
    vim.notify(message.text, vim.log.levels[message.level])
  end
end
