"""Comparing mention styles and sets of sources on the user's own questions."""
