"""Takes a checkpoint of a project's files, and finds what has changed since. It works alike in git and outside it."""
