"""Parses chat files and mentions, and computes edits to a chat. Nothing here touches the disk or the network."""
