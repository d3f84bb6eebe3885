"""What waits for the owner's decision, and their answers."""
