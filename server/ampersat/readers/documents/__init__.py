"""Converts PDFs, Word and Excel files and Jupyter notebooks to text."""
