"""Answers the editor's requests about a chat, such as hover, completion and inlay hints."""
