"""Gathering, fitting to the budget and laying out: the Plan."""
