"""Sends HTTP requests to providers, and reads their event streams and error responses."""
