"""Builds the Center, the OAuth server, the upstream and the model from the settings."""
