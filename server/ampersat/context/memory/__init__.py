"""Reads, writes and searches memory notes."""
