"""Writes the index to disk and keeps it up to date as files change."""
