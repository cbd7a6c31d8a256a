"""Keeps a project's state on disk: its chats, the records of sent turns, terminal logs and approvals."""
