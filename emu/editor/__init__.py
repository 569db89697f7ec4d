"""What editors talk to: `lsp` is the language server, and `dap` the debug adapter."""
