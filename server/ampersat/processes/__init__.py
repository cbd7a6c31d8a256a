"""Runs work outside the event loop: in threads, in worker processes and in other programs."""
