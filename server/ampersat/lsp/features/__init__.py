"""Provides what the editor shows for a chat: hover, completion, diagnostics, inlay hints, status and the like.

It also answers the `ampersat/` requests of extended clients. Whatever the user runs as a command is in `commands`.
"""
