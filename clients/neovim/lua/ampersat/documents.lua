--- Decides which buffers are chats or prompts, and which project each belongs to.
local M = {}

--- @param buf integer
--- @return string
local function path_of(buf)
  return vim.fs.normalize(vim.api.nvim_buf_get_name(buf), { expand_env = false })
end

--- @param folder string
--- @param other? string
--- @return boolean
local function is_same(folder, other)
  return other ~= nil and (vim.uv.fs_realpath(folder) or folder) == vim.uv.fs_realpath(other)
end

--- Recognises the files in which Claude Code, Codex, Gemini CLI and Qwen Code have a prompt edited. Writing one rewrites
--- it, so a name alone is not enough: a project may have a `claude-prompt-tips.md`.
--- @param path string
--- @return boolean
local function is_agents_prompt(path)
  local folder = vim.fs.dirname(path)
  if path:find("/claude%-prompt%-[^/]*%.md$") then
    return folder:find("/claude%-%d+$") ~= nil or is_same(folder, vim.uv.os_tmpdir()) or is_same(folder, "/tmp")
  elseif path:find("/editor/[^/]*%.md$") then
    return vim.endswith(folder, "/.codex/editor") or is_same(vim.fs.dirname(folder), vim.env.CODEX_HOME)
  end
  return (path:find("/gemini%-edit%-[^/]*/buffer%.txt$") or path:find("/qwen%-edit%-[^/]*/buffer%.txt$")) ~= nil
end

--- @param buf integer
--- @return "ampersat"|"ampersat-prompt"|nil
function M.language(buf)
  local path = path_of(buf)
  if path == "" or vim.bo[buf].buftype ~= "" or vim.api.nvim_buf_get_name(buf):find("^%a[%w+.-]+://") then
    return nil
  end
  if path:lower():find("%.chat%.md$") then
    return "ampersat"
  end
  if is_agents_prompt(path) then
    return "ampersat-prompt"
  end
  for _, glob in ipairs(require("ampersat.config").get().prompts) do
    local subject = glob:find("/") and path or vim.fs.basename(path)
    if vim.regex(vim.fn.glob2regpat((glob:gsub("^~/", "*/")))):match_str(subject) then
      return "ampersat-prompt"
    end
  end
end

--- @return integer[] buffers every chat and prompt that is loaded
function M.loaded()
  return vim.tbl_filter(function(buf)
    return vim.api.nvim_buf_is_loaded(buf) and M.language(buf) ~= nil
  end, vim.api.nvim_list_bufs())
end

--- Finds the loaded buffer for a URI. Unlike `vim.uri_to_bufnr`, it never creates one.
--- @param uri string
--- @return integer?
function M.find(uri)
  -- Paths are compared, since the server escapes more characters in a URI than Neovim does, and resolves links.
  local path = vim.uri_to_fname(uri)
  local loaded = vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.api.nvim_list_bufs())
  return vim.iter(loaded):find(function(buf)
    return vim.api.nvim_buf_get_name(buf) == path
  end) or vim.iter(loaded):find(function(buf)
    return vim.uv.fs_realpath(vim.api.nvim_buf_get_name(buf)) == path
  end)
end

--- @param buf integer
--- @return string? root the project's root, if this chat is stored in a project's state folder
function M.owner(buf)
  local state = path_of(buf):match("^(.*/state/projects/[^/]+)/chats/[^/]+$")
  local file = state and io.open(state .. "/root", "rb")
  if file then
    local root = file:read("*a")
    file:close()
    return root
  end
end

--- @param folder string
--- @return string?
local function marked_root(folder)
  local marker = vim.fs.find({ ".git", ".ampersat" }, { path = folder, upward = true })[1]
  return marker and vim.fs.dirname(marker)
end

--- @param buf integer
--- @return string
function M.root(buf)
  local cwd = vim.fn.getcwd()
  if M.language(buf) == "ampersat-prompt" then
    return vim.fs.normalize(cwd, { expand_env = false })
  end
  -- The commit message of a linked work tree or a submodule is kept in another repository's `.git` folder. git starts
  -- the editor in the right one.
  local is_elsewhere = path_of(buf):find("/%.git/worktrees/") or path_of(buf):find("/%.git/modules/")
  local is_file = vim.bo[buf].buftype == "" and path_of(buf) ~= "" and not is_elsewhere
  local root = is_file and (M.owner(buf) or marked_root(vim.fs.dirname(path_of(buf)))) or marked_root(cwd) or cwd
  return vim.fs.normalize(vim.uv.fs_realpath(root) or root, { expand_env = false })
end

return M
