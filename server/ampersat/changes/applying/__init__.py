"""Writes a change set to the disk, keeps a journal of it, and undoes it. Start with `on_disk.py`."""
