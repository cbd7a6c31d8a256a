"""Finds prompt files and skills, and works out what a line such as `/review the cart` sends in their place."""
