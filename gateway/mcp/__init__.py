"""The /mcp endpoint."""
