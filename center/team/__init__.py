"""The people who share a vault: inviting them, their passwords, and who may manage them."""
