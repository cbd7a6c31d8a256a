"""Converts PDFs and Jupyter notebooks to text."""
