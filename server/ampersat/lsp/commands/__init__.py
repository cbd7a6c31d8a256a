"""Implements the `ampersat.*` commands, and the code actions and diagnostics that offer them."""
