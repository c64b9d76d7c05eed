"""Keeps a vault true: saving with an eye on what is there, and reviewing what may conflict."""
