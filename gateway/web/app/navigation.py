"""What the navigation shows of a section."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class NavigationEntry:
    title: str
    path: str
    icon: str
