"""Authlib, subclassed: the code and refresh grants, registration and revocation."""
