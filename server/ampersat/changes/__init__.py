"""Turns a reply's code block or diff into a change that the user previews and the editor applies."""
