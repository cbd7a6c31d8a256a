"""The language server, which is the only code that speaks the Language Server Protocol (LSP).

Each module in these three folders adds its handlers to the server in a `register(server)` function:

- `features/` answers requests such as hover and completion, and publishes diagnostics. It may import `commands/`.
- `commands/` implements the `ampersat.*` commands, such as send.
- `sync/` follows changes in the editor and on disk. It imports neither of the others.

The modules beside those folders run the server or are shared by its handlers. `stdio` and `factory` start it. `server`,
`client`, `document` and `open_chat` hold its state. `chat_edits` changes a chat in the editor, and `changes/` reviews
and changes the project's files.
"""
