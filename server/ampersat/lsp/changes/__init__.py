"""Takes a change set from a reply's blocks to the editor's files, and back again.

`flow` runs the steps in order: `proposed` identifies and places the blocks, `review` shows the result and asks, and
`applying` changes the files, through `workspace_edit` or on disk. `at_cursor` is another way to place a block, and
`statuses` works out what the lenses and diagnostics say about each one.
"""
