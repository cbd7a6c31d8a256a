--- Implements `:checkhealth ampersat`.
local M = {}

local DOCTOR_MS = 60000

--- @param program string
local function relay_doctor(program)
  local done = vim.system({ program, "doctor" }, { text = true }):wait(DOCTOR_MS)
  local report = { ok = vim.health.ok, note = vim.health.info, warning = vim.health.warn, error = vim.health.error }
  local said = false
  for verdict, finding in ("\n" .. (done.stdout or "")):gmatch("\n(%l+) +([^\n]+)") do
    said = true
    (report[verdict] or vim.health.info)((finding:gsub("  +", ": ", 1)))
  end
  if not said then
    vim.health.error(("`%s doctor` failed: %s"):format(program, vim.trim(done.stderr or "")), "Install it again")
  end
end

function M.check()
  vim.health.start("Plugin")
  local _, faults = require("ampersat.config").get()
  vim.tbl_map(vim.health.warn, faults)
  if #faults == 0 then
    vim.health.ok("The options are valid")
  end
  vim.health.info("The completion menu comes from " .. (require("ampersat.completion").plugin() or "Neovim itself"))
  if vim.fn.has("clipboard") == 0 then
    vim.health.info("No clipboard tool was found, so /copy copies to the unnamed register only")
  end

  vim.health.start("Server")
  local program, fault = require("ampersat.program").find()
  if not program then
    return vim.health.error(fault)
  end
  vim.health.ok("Found " .. program)
  for _, client in ipairs(require("ampersat.server").clients()) do
    vim.health.ok("Running for " .. client.root_dir)
  end
  vim.health.info("The server's errors are logged to " .. vim.lsp.log.get_filename())
  relay_doctor(program)
end

return M
