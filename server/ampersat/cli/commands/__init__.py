"""Holds one module for each command. Each defines a click `command`, whose docstring is its help text."""
