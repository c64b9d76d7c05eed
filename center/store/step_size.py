"""How much a long job may do in one transaction, while other writers wait."""

STEP_SECONDS = 0.03
"""A step ends at its first pause after this long."""
PORTION_ASSETS, PORTION_BYTES = 50, 2 * 1024 * 1024
"""The most between two pauses. An asset that is larger is a portion by itself."""
