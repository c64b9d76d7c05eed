"""Moving content into and out of vaults."""
