"""Brings together one project's files, settings, stored state and indexes for the layers above."""
