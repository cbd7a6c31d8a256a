"""Runs commands, records their output and strips terminal control codes from it."""
