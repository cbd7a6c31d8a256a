"""Reads the material that a prompt can hold: what the user mentions, and what automatic sources add."""
