"""Does all the reading that a prompt needs, and stores the results in a Snapshot. Start with `gather.py`."""
