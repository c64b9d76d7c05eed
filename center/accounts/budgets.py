"""How often anyone may try. The sign-in page and /v1/auth spend from the same budgets."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Budget:
    name: str
    limit: int
    seconds: int


class Attempts(Protocol):
    async def spend(self, *budgets: Budget) -> None:
        """Take one attempt from each, or from none and raise LimitReached."""

    async def reset(self, budget: Budget) -> None: ...


OVERALL = Budget("overall", 60, 60)
RETURNING = Budget("returning", 60, 60)
"""For accounts' known browsers, which success would otherwise let hash without end."""


def sign_ins(identity: str) -> Budget:
    """Return an identity's budget for sign-ins, verifications and password changes."""
    return Budget(f"identity {identity}", 10, 900)


def registrations(identity: str) -> Budget:
    return Budget(f"registration {identity}", 3, 900)
