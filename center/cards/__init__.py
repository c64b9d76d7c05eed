"""Structured cards: typed cards and their types, brains and workflows."""
