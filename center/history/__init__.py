"""An asset's past: reading it, checking it, bringing it back and erasing it."""
