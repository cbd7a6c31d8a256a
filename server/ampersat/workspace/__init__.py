"""Roots, open buffers, files, git and the privacy gate."""
