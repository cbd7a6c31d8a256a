"""Turns things that are not plain files into text: web pages, terminal output, git and documents."""
