"""Puts the parts together: the only package that reads the environment or builds a resource."""

from center import released

released.install()
