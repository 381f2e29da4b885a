-- For Neovim 0.11 or later. Copy this file to ~/.config/nvim/plugin/.

vim.filetype.add({ extension = { prototxt = "pbtxt" } })

vim.lsp.config("caffelint", {
  cmd = { "caffelint", "lsp" },
  filetypes = { "pbtxt", "prototxt" },
  root_markers = { "caffelint.toml", ".git" },
  ---@param client vim.lsp.Client
  ---@param buffer integer
  on_attach = function(client, buffer)
    -- Lets CTRL-X CTRL-O expand a snippet.
    vim.lsp.completion.enable(true, client.id, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    -- The lenses say what was not checked. In Neovim 0.11, show them with vim.lsp.codelens.refresh().
    if vim.lsp.codelens.enable then
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end,
})
vim.lsp.enable("caffelint")
