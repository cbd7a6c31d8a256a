"""Finds definitions in installed libraries: by a dotted name, through the project's imports, or by a stack frame."""
