"""A language server for prompts."""
