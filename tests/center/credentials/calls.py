"""Operations as they arrive: JSON, checked against the declared limits."""

import msgspec

from center import wire
from center.access.scopes import Scope
from center.operations import OPERATIONS
from tests.support.center import user_of


async def call(user, op, **fields):
    operation = wire.decode(msgspec.json.encode({"op": op, **fields}), OPERATIONS[op])
    return msgspec.json.decode(msgspec.json.encode(await user.run(operation)))


async def make(user, op, **fields):
    return (await call(user, op, **fields))["asset"]


async def copy(user, asset, **fields):
    return (await call(user, "credential_copy", asset=asset, **fields))["secret"]


async def member(center, scope=Scope.READ_WRITE_DELETE):
    return await user_of(center, rights=scope.rights)


async def all_readable(user):
    """Every listing and every revision, as one text."""
    seen = [await call(user, "list"), await call(user, "type_list")]
    for asset in [each["id"] for each in seen[0]["assets"]]:
        history = await call(user, "history", asset=asset)
        for version in history["revisions"]:
            if not version["erased"]:
                revision = version["revision"]
                seen.append(await call(user, "read_revision", asset=asset, revision=revision))
        seen.append(history)
    return str(seen)
