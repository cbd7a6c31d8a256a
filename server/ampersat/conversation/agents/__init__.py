"""Runs a turn whose model is a coding agent. Start with `turn.py`."""
