"""Gives access to a project's folders, its files, the editor's open buffers and git."""
