"""Reads a project's rules, instruction files and system prompts."""
