"""Typed settings, and who may set what."""
