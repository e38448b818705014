"""What users write, and its reading into a checked `Statement`."""
