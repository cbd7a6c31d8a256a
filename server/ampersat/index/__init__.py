"""What a project contains: paths, symbols, text and vectors."""
