"""Lists the project's files, and follows changes on disk."""
