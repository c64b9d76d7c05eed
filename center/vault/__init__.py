"""Assets, their revisions, and the one door to them."""
