"""Turns a reply's blocks into a change set, which the user reviews, applies and undoes."""
