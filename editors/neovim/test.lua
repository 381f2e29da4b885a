-- Fixes the faulty sample, then writes a net and its solver with the snippets.
-- From the repository's root: nvim --headless --clean -l editors/neovim/test.lua

dofile("editors/neovim/caffelint.lua")
vim.cmd.edit("samples/faulty/in_place_deconvolution.prototxt")

---@param what string
---@param is_done fun(): boolean
local function wait_for(what, is_done)
  assert(vim.wait(20000, is_done), "timed out waiting for " .. what)
end

wait_for("the diagnostic", function()
  return #vim.diagnostic.get(0) == 1
end)
local diagnostic = vim.diagnostic.get(0)[1]
assert(diagnostic.code == "in-place-shape-change", vim.inspect(diagnostic))

vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred == true
  end,
})
wait_for("the diagnostic to clear", function()
  return #vim.diagnostic.get(0) == 0
end)
assert(vim.fn.getline(diagnostic.lnum + 1) == '  top: "up1"')
print("Neovim showed the diagnostic, applied the fix and cleared it.\n")

-- Typing needs a main loop, which a script has not. So the keys go to a second Neovim.
local folder = vim.fn.tempname()
vim.fn.mkdir(folder .. "/digits_lmdb", "p")
local editor = vim.fn.jobstart({
  vim.v.progpath, "--clean", "--headless", "--embed", "-n",
  "--cmd", "luafile " .. vim.fn.fnameescape(vim.fs.abspath("editors/neovim/caffelint.lua")),
  "--cmd", "set completeopt=menuone,noinsert",
}, { rpc = true, cwd = folder })

---@param expression string
---@return any
local function value_of(expression)
  return vim.rpcrequest(editor, "nvim_exec_lua", "return " .. expression, {})
end

---@param expression string
local function wait_until(expression)
  wait_for(expression, function()
    return value_of(expression)
  end)
end

---@param keys string
local function press(keys)
  vim.rpcrequest(editor, "nvim_input", keys)
end

---Types the keys, and takes the first completion.
---@param keys string
local function complete(keys)
  press(keys .. "<C-x><C-o>")
  wait_until("vim.fn.pumvisible() == 1")
  press("<C-y>")
  wait_until("vim.fn.pumvisible() == 0")
end

---@param keys string
local function add_snippet(keys)
  complete("<Esc>Go" .. keys)
  wait_until("vim.fn.mode() == 's'")
end

---@param name string
local function edit(name)
  press("<Esc>:edit " .. name .. "<CR>")
  wait_until("vim.bo.omnifunc ~= '' and vim.fn.expand('%') == '" .. name .. "'")
end

---@param name string
---@return string
local function save(name)
  press("<Esc>:write<CR>")
  wait_until("not vim.bo.modified")
  return table.concat(vim.fn.readfile(folder .. "/" .. name), "\n")
end

---@param text string
---@param part string
local function assert_has(text, part)
  assert(text:find(part, 1, true), part .. " is not in\n" .. text)
end

edit("lenet.prototxt")
add_snippet("Data")
add_snippet("conv")
-- A name that snippet syntax would misread, which the top and the next layer must follow.
press("c${1}")
wait_until([[vim.fn.search('top: "c${1}"', 'n') > 0]])
for _, keys in ipairs({ "relu", "Conv+", "pool", "inner", "SoftmaxW", "acc" }) do
  add_snippet(keys)
end
local net = save("lenet.prototxt")
assert_has(net, '  type: "ReLU"\n  bottom: "c${1}"\n  top: "c${1}"\n}')
assert_has(net, '  type: "Accuracy"\n  bottom: "fc1"\n  bottom: "label"\n')

edit("solver.prototxt")
add_snippet("solver")
assert_has(save("solver.prototxt"), 'net: "lenet.prototxt"')
local check = vim.system({ "caffelint", "check", "--format", "json" }, { cwd = folder }):wait()
local report = vim.json.decode(check.stdout)
assert(report.checked == 2 and #report.diagnostics == 0, check.stdout)

edit("lenet.prototxt")
complete('/train_lmdb<CR>ci"di')
complete("<Esc>A  # caffelint: ignore[data-n")
assert_has(save("lenet.prototxt"), 'source: "digits_lmdb"  # caffelint: ignore[data-not-found')
vim.fn.jobstop(editor)
print("Neovim wrote a net and its solver with snippets, and they have no finding.\n")
