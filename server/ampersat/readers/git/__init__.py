"""Reads a repository's status, commits and diffs."""
