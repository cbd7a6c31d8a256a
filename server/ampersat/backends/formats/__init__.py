"""Holds one module for each wire format, which is how one API writes its requests and replies."""
