"""Puts the parts together: the only package that reads the environment or builds a resource."""
