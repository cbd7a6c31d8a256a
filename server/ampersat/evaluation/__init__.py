"""Implements `ampersat eval`, which compares mention styles and sets of sources on the user's own questions."""
