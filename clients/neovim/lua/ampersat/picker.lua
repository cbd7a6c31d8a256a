--- Lets the user choose from a list: with the plugin that provides |vim.ui.select()|, or else in a floating window.
--- Neovim's own `vim.ui.select` cannot filter, and a provider may list hundreds of models.
local text = require("ampersat.text")

local M = {}

local MAX_WIDTH, MAX_HEIGHT = 100, 16
local namespace = vim.api.nvim_create_namespace("ampersat.picker")

--- @class ampersat.Item
--- @field label string
--- @field detail? string
--- @field excerpt? string shown on a line of its own

--- @class ampersat.Choice
--- @field title string
--- @field kind string for |vim.ui.select()|
--- @field search fun(query: string): ampersat.Item[]
--- @field query? string
--- @field actions? {key: string, name: string}[] other keys that choose an item

--- @alias ampersat.OnChoice fun(item?: ampersat.Item, action?: string)

--- @return boolean
function M.is_ours()
  return type(vim.ui.select) == "function" and debug.getinfo(vim.ui.select, "S").source:find("vim/ui") ~= nil
end

--- @param items ampersat.Item[]
--- @return fun(query: string): ampersat.Item[] search which keeps the items that have every word, in their order
function M.filter(items)
  return function(query)
    return vim.tbl_filter(function(item)
      local words = vim.fn.tolower(("%s %s"):format(item.label, item.detail or ""))
      return vim.iter(vim.fn.tolower(query):gmatch("%S+")):all(function(word)
        return words:find(word, 1, true) ~= nil
      end)
    end, items)
  end
end

--- @param win integer
--- @param items ampersat.Item[]
local function fill(win, items)
  local buf, width = vim.api.nvim_win_get_buf(win), vim.api.nvim_win_get_width(win) - 2
  local lines = vim.tbl_map(function(item)
    return " " .. text.cut(item.label, width)
  end, items)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, #items > 0 and lines or { " Nothing matches" })
  for row, item in ipairs(items) do
    local detail = text.cut(item.detail or "", width - vim.api.nvim_strwidth(lines[row]) - 1)
    vim.api.nvim_buf_set_extmark(buf, namespace, row - 1, 0, {
      virt_text = { { detail .. " ", "AmpersatHint" } },
      virt_text_pos = "right_align",
      hl_mode = "combine",
      virt_lines = item.excerpt and { { { "   " .. text.cut(item.excerpt, width - 2), "AmpersatHint" } } },
    })
  end
  vim.api.nvim_win_set_cursor(win, { 1, 0 })
  local room = math.max(vim.o.lines - vim.api.nvim_win_get_config(win).row - 4, 1)
  vim.api.nvim_win_set_height(win, math.min(vim.api.nvim_win_text_height(win, {}).all + 1, MAX_HEIGHT, room))
end

--- @param choice ampersat.Choice
--- @return integer prompt the current window
--- @return integer list
local function open_windows(choice)
  local width = math.max(math.min(vim.o.columns - 4, MAX_WIDTH), 10)
  local keys = { "<CR> choose", "<Esc> cancel" }
  for _, action in ipairs(choice.actions or {}) do
    table.insert(keys, ("%s %s"):format(action.key, action.name))
  end
  local function open(enter, look)
    local buf = vim.api.nvim_create_buf(false, true)
    vim.bo[buf].bufhidden = "wipe"
    local place = { relative = "editor", col = (vim.o.columns - width - 2) / 2, width = width, height = 1 }
    local win = vim.api.nvim_open_win(buf, enter, vim.tbl_extend("error", place, { style = "minimal" }, look))
    vim.wo[win].wrap, vim.wo[win].winhighlight = false, "CursorLine:Visual"
    return win
  end
  local top = math.floor(vim.o.lines / 6)
  local list = open(false, {
    row = top + 2,
    border = { "├", "─", "┤", "│", "╯", "─", "╰", "│" },
    footer = (" %s "):format(text.first_parts(table.concat(keys, " · "), width - 2)),
    focusable = false,
    zindex = 61,
  })
  vim.wo[list].cursorline = true
  local title = (" %s "):format(text.cut(choice.title, width - 2))
  return open(true, { row = top, border = "rounded", title = title, zindex = 60 }), list
end

--- @param choice ampersat.Choice
--- @param on_choice ampersat.OnChoice
local function open(choice, on_choice)
  local prompt, list = open_windows(choice)
  local items, query, done = {}, nil, false
  local buf = vim.api.nvim_win_get_buf(prompt)
  local function refresh()
    local typed = text.line(buf, vim.api.nvim_buf_line_count(buf) - 1):gsub("^> ?", "")
    if typed ~= query then
      query, items = typed, choice.search(typed)
      fill(list, items)
    end
  end
  local function finish(item, action)
    if not done then
      done = true
      pcall(vim.api.nvim_win_close, list, true)
      pcall(vim.api.nvim_buf_delete, buf, { force = true })
      on_choice(item, action)
    end
  end
  local function map_end(key, chooses, action)
    -- Insert mode ends first, or its end would move the cursor in the window that gets the focus.
    vim.keymap.set("i", key, [[<C-\><C-n>]] .. key, { buffer = buf, remap = true })
    vim.keymap.set("n", key, function()
      refresh()
      finish(chooses and items[vim.api.nvim_win_get_cursor(list)[1]] or nil, action)
    end, { buffer = buf, nowait = true })
  end
  map_end("<CR>", true)
  map_end("<Esc>", false)
  map_end("<C-c>", false)
  for _, action in ipairs(choice.actions or {}) do
    map_end(action.key, true, action.name)
  end
  for key, step in pairs({ ["<C-n>"] = 1, ["<Down>"] = 1, ["<Tab>"] = 1, ["<C-p>"] = -1, ["<Up>"] = -1 }) do
    vim.keymap.set({ "i", "n" }, key, function()
      refresh()
      vim.api.nvim_win_set_cursor(
        list,
        { (vim.api.nvim_win_get_cursor(list)[1] - 1 + step) % math.max(#items, 1) + 1, 0 }
      )
    end, { buffer = buf })
  end
  -- Completion plugins stay out of a prompt buffer. In one, CTRL-W would leave the window.
  vim.bo[buf].buftype = "prompt"
  vim.keymap.set("i", "<C-w>", "<C-S-w>", { buffer = buf })
  vim.fn.prompt_setprompt(buf, "> ")
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, { "> " .. (choice.query or "") })
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChanged" }, { buffer = buf, callback = refresh })
  vim.api.nvim_create_autocmd("WinLeave", {
    buffer = buf,
    callback = vim.schedule_wrap(function()
      finish()
    end),
  })
  refresh()
  vim.cmd.startinsert({ bang = true })
end

--- Afterwards the focus, the cursor and Insert mode are as they were.
--- @param choice ampersat.Choice
--- @param on_choice ampersat.OnChoice
function M.choose(choice, on_choice)
  require("ampersat.colours").define()
  local win, inserting = vim.api.nvim_get_current_win(), vim.fn.mode() == "i"
  local at_end = vim.fn.col(".") >= vim.fn.col("$")
  local function finish(item, action)
    if vim.fn.win_gotoid(win) == 1 and inserting then
      vim.cmd.startinsert({ bang = at_end })
    end
    on_choice(item, action)
  end
  if M.is_ours() then
    return open(choice, finish)
  end
  vim.ui.select(choice.search(choice.query or ""), {
    prompt = choice.title,
    kind = choice.kind,
    format_item = function(item)
      return vim.trim(("%s  %s  %s"):format(item.label, item.detail or "", item.excerpt or ""))
    end,
  }, function(item)
    finish(item)
  end)
end

return M
