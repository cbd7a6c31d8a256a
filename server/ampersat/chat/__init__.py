"""The chat file and the mention grammar. Nothing here reads or writes."""
