"""Search. Its indexes live in memory only, and can always be rebuilt."""
