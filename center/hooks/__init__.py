"""Hooks: signed notices of a vault's changes, sent to allowlisted URLs."""
