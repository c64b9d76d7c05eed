"""The Center: encrypted vaults, and who may reach them."""
