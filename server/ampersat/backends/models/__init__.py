"""Finds out what a model can do, how large its window is and what it costs."""
