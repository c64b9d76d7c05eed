"""Keeps a folder of notes in step with a vault, for `memories export --format markdown`."""
