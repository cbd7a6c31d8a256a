"""What a prompt can hold: mentions and automatic sources."""
