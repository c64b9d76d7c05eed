"""The Center's database and the keys that open it."""
