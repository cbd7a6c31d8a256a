"""Downloads and runs the embedded model, which needs no server."""
