"""First start: seeding the owner, the start-up decision, and the volume hand-over."""
