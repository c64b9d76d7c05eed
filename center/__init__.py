"""The Center: encrypted vaults, and who may reach them."""

from center import released

released.install()
