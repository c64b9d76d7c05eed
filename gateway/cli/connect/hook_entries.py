"""Finds our hook among a person's own, and puts it in or takes it out."""

from typing import TypeGuard

from gateway.cli.connect.settings_files import SettingsFile, Table

HOOK_MODULE = "gateway.cli.hook"


def is_ours(handler: object) -> TypeGuard[Table]:
    return isinstance(handler, dict) and f" -m {HOOK_MODULE} " in str(handler.get("command"))


def handlers(entry: object) -> list[object]:
    """Those of a group, or the entry itself where an agent has no groups."""
    grouped = entry.get("hooks") if isinstance(entry, dict) else None
    return grouped if isinstance(grouped, list) else [entry]


def place(file: SettingsFile, event: str, wanted: Table | None) -> None:
    """Make `wanted` our only hook for the event, where the last one stood."""
    present = file.table("hooks").get(event, [])
    if not isinstance(present, list):
        raise file.refusal(f'the hooks of "{event}" are not a list')
    entries = []
    for entry in present:
        theirs = [each for each in handlers(entry) if not is_ours(each)]
        if theirs == handlers(entry):
            entries.append(entry)
        elif theirs:
            entries.append({**entry, "hooks": theirs})
        elif wanted:
            entries.append(wanted)
            wanted = None
    entries += [wanted] if wanted else []
    if entries:
        file.put("hooks", event, value=entries)
    elif present:
        file.drop("hooks", event)
