"""Follows what happens outside the server: open documents, editor state, settings and files on disk."""
