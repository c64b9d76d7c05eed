"""Self-service accounts: members who register, and sign in with a password."""
