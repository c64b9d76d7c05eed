"""Credentials, the profiles that hold them, and the two operations that deliver a secret."""
