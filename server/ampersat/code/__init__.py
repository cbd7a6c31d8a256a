"""Answers questions about code from the symbol index: definitions, usages and related code."""
