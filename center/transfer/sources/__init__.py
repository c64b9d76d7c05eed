"""Reads other programs' exports, and our own, into records. Nothing here touches a vault."""
