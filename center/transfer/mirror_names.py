"""The names that a mirror keeps for itself."""

PRIVATE = "Private memories/"
MANIFEST = ".memories-mirror.json"
BOOKKEEPING = (MANIFEST, f"{PRIVATE}.gitignore")
"""How the paths end that an import passes over without a word."""
