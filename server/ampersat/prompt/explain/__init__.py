"""Describes a Plan to the user: its items, costs, warnings and advice."""
