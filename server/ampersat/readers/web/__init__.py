"""Fetches web pages."""
