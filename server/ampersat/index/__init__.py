"""Indexes what a project contains: its paths, symbols, words and embeddings.

Each folder imports only those after it: `vectors`, `build`, `search`, `symbols`, `paths`, `fuzzy`. The loose files
import none of them.
"""
