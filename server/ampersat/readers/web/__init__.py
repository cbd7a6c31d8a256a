"""Fetches web pages and converts them to Markdown."""
