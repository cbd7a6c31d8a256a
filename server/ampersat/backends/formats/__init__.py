"""Holds one module for each wire format, which is the way in which an API spells requests and replies."""
