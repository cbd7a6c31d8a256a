"""Runs the tools that a model calls, and asks it again until it answers or reaches a limit."""
