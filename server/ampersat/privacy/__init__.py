"""Decides which files may leave the machine, and masks the secrets in text that does."""
