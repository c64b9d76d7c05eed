from dataclasses import dataclass
from typing import Literal

Pooling = Literal["mean", "cls", "max"]


@dataclass(frozen=True)
class Profile:
    """How a model was trained to be used. The defaults are how the first release used every one."""

    pooling: Pooling = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""
