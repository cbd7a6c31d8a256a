"""Finds the items for the completion popup: paths, symbols, commands and front matter."""
