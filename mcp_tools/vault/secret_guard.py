"""Takes credentials out of what a tool writes, before the vault sees the text."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import msgspec

from center.access.caller import Caller
from center.access.rights import Right
from center.cards.typed import CardCreate, CardField
from center.cards.updating import CardUpdate
from center.credentials.detecting import credentials_in, has_rules, may_hold_credential
from center.errors import TooLarge
from center.moving_secrets import MAX_SECRETS, MoveSecrets, may_carry_secrets
from center.vault.assets import Put
from center.vault.operation import Operation, Result
from mcp_tools.vault.replies import reply_type
from mcp_tools.vault.tool import Runner

logger = logging.getLogger(__name__)

_WORTH_A_THREAD = 4096
_SHORTEST_DISTINCTIVE = 6
_BASE64 = re.compile(r"[\w=-]*", re.ASCII)
_NOTICE = (
    "A credential in this text was moved to the vault's secrets, and a placeholder stands in its "
    "place. No assistant can recall it. Tell the user: they find it under Secrets."
)


def can_move_secrets() -> bool:
    if not has_rules():
        logger.warning(
            "Credentials in memories are saved as text: the `secrets` extra is not installed. "
            "Install it, or set MCP_MOVE_SECRETS=false."
        )
    return has_rules()


@dataclass
class SecretGuard:
    """A runner for one tool call, which remembers what it moved."""

    runner: Runner
    placeholders: list[str] = field(default_factory=list)

    async def run(self, caller: Caller, operation: Operation[Result]) -> Result:
        if not may_carry_secrets(type(operation)) or _may_replace_bytes(caller, operation):
            return await self.runner.run(caller, operation)
        write, texts = msgspec.to_builtins(operation), list[str]()
        spared = {name: write.pop(name) for name in _secret_fields(caller, operation) & set(write)}
        _with_texts(write, texts.append)
        is_short = sum(map(len, texts)) < _WORTH_A_THREAD
        is_plain = is_short and not any(map(may_hold_credential, texts))
        secrets = {} if is_plain else await asyncio.to_thread(_named_secrets, texts)
        if not secrets:
            return await self.runner.run(caller, operation)
        masked = await asyncio.to_thread(_with_texts, write, lambda text: _masked(text, secrets))
        carried = await self.runner.run(caller, MoveSecrets(masked | spared, secrets))
        if not getattr(operation, "dry_run", False):
            self.placeholders += map(_placeholder, secrets)
        # From a local endpoint's daemon, the result comes as plain JSON.
        plain = msgspec.to_builtins(carried.result)
        return cast(Result, msgspec.convert(plain, reply_type(type(operation))))

    def noted_in(self, reply: object) -> object:
        if not self.placeholders:
            return reply
        moved = {"placeholders": self.placeholders, "notice": _NOTICE}
        return msgspec.to_builtins(reply) | {"secrets_moved": moved}


def _may_replace_bytes(caller: Caller, operation: Operation[Any]) -> bool:
    if not (Right.SECRETS in caller.rights and isinstance(operation, Put) and operation.asset):
        return False
    return bool(operation.content.body and _BASE64.fullmatch(operation.content.body))


def _secret_fields(caller: Caller, operation: Operation[Any]) -> set[str]:
    """Name the arguments that may be filling a card's secret field."""
    fills_card = isinstance(operation, CardCreate | CardField | CardUpdate)
    return {"value", "values"} if fills_card and Right.SECRETS in caller.rights else set()


def _with_texts(value: Any, change: Callable[[str], object]) -> Any:
    """Apply `change` to each text in a request. The body of a file is bytes, and no text."""
    if isinstance(value, dict):
        bytes_at = "body" if value.get("kind") in ("file", "credential") else None
        return {
            change(key): item if key == bytes_at else _with_texts(item, change)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _named_secrets(texts: list[str]) -> dict[str, str]:
    """Name each secret by its kind alone: a name made from its value would confirm a guess."""
    kinds: dict[str, str] = {}
    for text in filter(may_hold_credential, dict.fromkeys(texts)):
        for secret, kind in credentials_in(text):
            kinds.setdefault(secret, kind)
            if len(kinds) > MAX_SECRETS:
                raise TooLarge(
                    "This holds more than {limit} credentials, so nothing was saved. Leave them "
                    "out, or save it in parts.",
                    limit=MAX_SECRETS,
                )
    named, counts = {}, Counter[str]()
    for secret, kind in kinds.items():
        counts[kind] += 1
        named[kind if counts[kind] == 1 else f"{kind}#{counts[kind]}"] = secret
    return named


def _masked(text: str, secrets: dict[str, str]) -> str:
    for name, secret in sorted(secrets.items(), key=lambda pair: -len(pair[1])):
        # A password such as "postgres" is also a word, and its gaps in a text would give it away.
        is_word = len(secret) < _SHORTEST_DISTINCTIVE or (secret.isalpha() and secret.islower())
        if is_word and name.startswith("url-password"):
            text = text.replace(f":{secret}@", f":{_placeholder(name)}@")
        else:
            text = text.replace(secret, _placeholder(name))
    return text


def _placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"
