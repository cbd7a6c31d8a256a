"""Finds the libraries that a project has installed. It only reads files, and runs no code of theirs."""
