"""The graph's box, from when the server laid the picture out."""

from dataclasses import dataclass

from center.vault.listing import Summary


@dataclass(frozen=True)
class Box:
    node: Summary
    x: int
    y: int
