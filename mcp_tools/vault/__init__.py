"""The tools over a vault."""
