"""Works out what a coding agent changed during its turn, however it wrote it.

`tracking` takes a checkpoint before the turn and journals the changes after it, or after a kill. `comparing` turns the
files that differ into a change set.
"""
