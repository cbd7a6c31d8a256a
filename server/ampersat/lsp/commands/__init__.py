"""Implements the `ampersat.*` commands, and the code actions that offer them."""
