"""Sending a turn: retries, the tool loop and compaction."""
