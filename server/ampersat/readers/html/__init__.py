"""Converts HTML to Markdown. It runs in a child process, so that it can be stopped."""
