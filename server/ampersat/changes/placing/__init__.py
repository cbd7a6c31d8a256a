"""Turns a reply's blocks into a change set, and checks the result. Start with `placing.py`."""
