"""Parses source files, and stores and looks up their definitions, imports and references."""
