"""Reads the blocks of a reply and what each proposes, without reading a file. Start with `blocks.py`."""
