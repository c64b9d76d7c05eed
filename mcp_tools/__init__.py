"""The tools that /mcp offers, and their two backends."""

from center import released

released.install()
