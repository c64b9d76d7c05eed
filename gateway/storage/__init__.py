"""Opens the two stores, on SQLite or PostgreSQL, and keeps their schemas current."""
