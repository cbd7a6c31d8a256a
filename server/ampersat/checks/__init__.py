"""Checks the paths, lines and names in a reply against the project and against what the model was sent."""
