"""Aligns code that does not say what it replaces with a file, by content. Start with `loose.py`."""
