"""Paired devices, and secrets that are sealed to them so that the Center cannot read them."""
