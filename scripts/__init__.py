"""Builds and checks the parts of the project that are not Python. `./dev` runs these modules."""
