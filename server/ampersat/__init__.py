"""Ampersat is a language server for prompts: it turns a Markdown chat file into requests to a language model."""

__version__ = "0.1.0"
