"""Builds the prompt for a draft.

`gather` reads everything into a Snapshot, `plan` fits that to the token budget, and `layout` turns the Plan into a
request. `explain` describes a Plan to the user.
"""
