"""What an editor does for a coding agent's turn.

`permissions` puts its requests to the user. `buffers` keeps the open files in step with the disk, where the agent
works. `changes` reviews and undoes what it did.
"""
