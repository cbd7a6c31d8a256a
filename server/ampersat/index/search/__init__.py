"""Ranks passages of the project's files by how well they match the words of a query."""
