"""Personas: a card with a world, things, archives and chats."""
