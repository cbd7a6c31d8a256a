"""Setting editors up: one module for each."""
