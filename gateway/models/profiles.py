"""Reads how a model is meant to be used from the files that it is published with."""

import logging
import re

import msgspec

from center.search.profile import Pooling, Profile
from gateway.models.sources import Source

logger = logging.getLogger(__name__)

_POOLING, _PROMPTS, _CARD = (
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
    "README.md",
)
PROFILE_FILES = (_POOLING, _PROMPTS, _CARD)
_POOLINGS: dict[str, Pooling] = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean",  # The same, once it has unit length.
}


class _Prompts(msgspec.Struct):
    prompts: dict[str, str] = {}


def read_profile(source: Source, name: str) -> Profile:
    def text(file: str) -> str:
        return path.read_text("utf-8-sig") if (path := source.local(file)) else ""

    prompts = msgspec.json.decode(text(_PROMPTS) or "{}", type=_Prompts).prompts
    # The E5 family states its prefixes in its model card alone, and a copy may not have the card.
    is_e5 = re.search(r"(?i)\be5\b[^/]*/?$", name) or '"query: " or "passage: "' in text(_CARD)
    if is_e5 and not any(prompts.values()):
        prompts = {"query": "query: ", "passage": "passage: "}
    passage = prompts.get("document") or prompts.get("passage", "")
    return Profile(_pooling(text(_POOLING) or "{}"), prompts.get("query", ""), passage)


def _pooling(config: str) -> Pooling:
    settings = msgspec.json.decode(config, type=dict[str, object])
    flags = (key for key, is_on in settings.items() if key.startswith("pooling_mode_") and is_on)
    mode = settings.get("pooling_mode") or next(flags, "mean")
    for flag, pooling in _POOLINGS.items():
        if mode in (flag, pooling):
            return pooling
    logger.warning("The search model asks for %s, which we lack, so the mean is used.", mode)
    return "mean"
