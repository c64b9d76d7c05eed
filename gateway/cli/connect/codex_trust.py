"""Records our hooks as reviewed, as Codex's /hooks does. It skips any other without a word.

Codex keeps a hash of each reviewed hook, under the hook's position in its file. Only the hooks
that `connect` itself wrote get one. The person's own keep theirs, also when they move up.
"""

import hashlib
import json
import re
from collections.abc import Sequence

from gateway.cli.connect.hook_entries import handlers, is_ours
from gateway.cli.connect.settings_files import SettingsFile, Table

_STATE = ("hooks", "state")


def trust_our_hooks(
    config: SettingsFile, hooks: SettingsFile, event: str, before: Sequence[object]
) -> None:
    label = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
    prefix, state = f"{hooks.path}:{label}", config.table(*_STATE)
    old, new = (
        _by_position(prefix, before),
        _by_position(prefix, hooks.table("hooks").get(event, [])),
    )
    theirs = (state.get(key, {}) for key, handler in old.items() if not is_ours(handler))
    wanted = {}
    for key, handler in new.items():
        if is_ours(handler):
            kept = state.get(key, {}) if is_ours(old.get(key)) else {}  # It may be switched off.
            wanted[key] = {**kept, "trusted_hash": _hash(label, handler)}
        else:
            wanted[key] = next(theirs)
    for key in old | new:
        if record := wanted.get(key):
            config.put(*_STATE, key, value=dict(record))
        else:
            config.drop(*_STATE, key)


def _by_position(prefix: str, groups: Sequence[object]) -> dict[str, object]:
    return {
        f"{prefix}:{row}:{column}": handler
        for row, group in enumerate(groups)
        for column, handler in enumerate(handlers(group))
    }


def _hash(label: str, handler: Table) -> str:
    identity = {"event_name": label, "hooks": [{**handler, "async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
