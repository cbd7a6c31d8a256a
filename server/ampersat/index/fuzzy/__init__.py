"""Finds names from a few typed characters, quickly even among a million names."""
