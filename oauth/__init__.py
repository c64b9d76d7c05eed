"""The authorization server: users, clients and connections. It knows no vaults and no HTML."""

from center import released

released.install()
