"""Links between assets: those that are stored, and those that a text names."""
