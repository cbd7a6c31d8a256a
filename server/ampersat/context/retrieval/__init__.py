"""Turns a draft into a search query, and the search results into lines of code."""
