"""Defines the settings, merges them from their files, and limits what a project or a chat may set."""
