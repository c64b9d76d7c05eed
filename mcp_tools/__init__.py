"""The tools that /mcp offers, and their two backends."""
