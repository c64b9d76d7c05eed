"""Keeps every name of an earlier release importable from where it was.

Nothing in the project uses these names. The table is text, so that no old name loads anything
until a program asks for it, and so that it can serve every package from here.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from inspect import isfunction
from operator import attrgetter
from pkgutil import resolve_name
from types import ModuleType

MOVED_MODULES = {
    "center.devices.approver": "center.client.approver",
    "center.devices.device": "center.client.device",
    "center.devices.identity": "center.client.identity",
    "center.devices.keeping": "center.client.key_stores",
    "center.devices.otp": "center.client.otp",
    "center.devices.scanning": "center.client.scanning",
    "center.devices.trust": "center.client.trust",
    "gateway.attempts": "gateway.identity.attempts",
    "gateway.auth_config": "gateway.config.auth_config",
    "gateway.center_app": "gateway.wiring.center_app",
    "gateway.center_state": "gateway.wiring.center_state",
    "gateway.cors": "gateway.runtime.cors",
    "gateway.doctor": "gateway.cli.doctor_checks",
    "gateway.edge": "gateway.runtime.edge",
    "gateway.embedding": "gateway.wiring.embedding",
    "gateway.http_limits": "gateway.patches.http_limits",
    "gateway.jobs": "gateway.runtime.jobs",
    "gateway.logs": "gateway.runtime.logs",
    "gateway.oauth_state": "gateway.wiring.oauth_state",
    "gateway.outbound": "gateway.runtime.outbound",
    "gateway.passwords": "gateway.identity.passwords",
    "gateway.people": "gateway.identity.people",
    "gateway.rate_limit": "gateway.identity.rate_limit",
    "gateway.server": "gateway.runtime.server",
    "gateway.setting_types": "gateway.config.setting_types",
    "gateway.settings": "gateway.config.settings",
    "gateway.standing": "gateway.identity.targets",
    "gateway.storage.precompiled": "gateway.patches.precompiled",
    "gateway.upstream": "gateway.wiring.upstream",
    "gateway.web.multipart": "gateway.patches.multipart_forms",
    "gateway.web.request_caches": "gateway.patches.request_caches",
}

MOVED_NAMES: dict[str, dict[str, str]] = {
    "center.cards.structure": {"rendered": "center.compatibility.cards:rendered"},
    "center.devices.records": {"Record": ":SignedRecord"},
    "center.hooks.deliveries": {
        "MAX_WAITING": "center.hooks.outbox:MAX_WAITING",
        "MAX_WAITING_PER_HOOK": "center.hooks.outbox:MAX_WAITING_PER_HOOK",
        "Deliveries.hear": "center.compatibility.deliveries:hear",
        "Deliveries.enqueue": "center.compatibility.deliveries:enqueue",
    },
    "center.search.keywords": {"KeywordIndex.add": "center.compatibility.keyword_index:add"},
    "center.search.postings": {
        f"Postings.{name}": f"center.compatibility.keyword_index:{name}"
        for name in ("vocabulary", "stage", "merge")
    },
    "center.search.vocabulary": {
        f"Vocabulary.{name}": f"center.compatibility.keyword_index:{name}"
        for name in ("completions", "compounds", "corrections")
    },
    "gateway.cli.endpoint.vault": {"status": "gateway.cli.status:status"},
    "gateway.web.app.wording": {"count": "gateway.compatibility.wording:count"},
    "center.transfer.legacy": {"Record": ":LegacyMemory"},
    "center.vault.ledger": {"Ledger.twins": "with_same_text"},
    "center.vault.revision": {"Past": ":StoredRevision", "Stamp": ":RevisionStamp"},
    "center.vault.shelves": {"Record": ":ShelfRecord"},
    "center.vault.vault": {
        "Happening": ":AssetEvent",
        "Vault.happenings": "events",
        "Vault.ledger": "unchecked_ledger",
        "Vault.twin": "find_duplicate",
    },
    "gateway.web.app.access": {
        "audit": "gateway.web.app.audit:audit",
        "devices": "gateway.web.app.devices:devices",
        "revoke_device": "gateway.web.app.devices:revoke_device",
        "grants": "gateway.web.app.grants:grants",
        "revoke": "gateway.web.app.grants:revoke",
        "members": "gateway.web.app.members:members",
    },
    "gateway.web.app.context": {
        "Context.edit_refusal": "gateway.compatibility.editing:edit_refusal"
    },
    "gateway.web.app.graph": {"Box": "gateway.compatibility.graph:Box"},
    "gateway.web.app.transfer": {"Report": "center.transfer.batches:ImportRun"},
    "gateway.web.app.editing": {"tags_in": "gateway.compatibility.tags:tags_in"},
    "gateway.web.app.upload_reader": {"read_apart": ":read_in_subprocess"},
    "mcp_tools.vault.searching": {
        "Question": ":SearchQuery",
        "Filtered.search": "mcp_tools.compatibility:search",
    },
    "oauth.authorization": {"Question": ":ConsentRequest"},
    "gateway.storage.database": {
        name: f"gateway.storage.postgresql:{name}"
        for name in ("postgresql", "take_write_lock", "STALLED_SECONDS")
    },
    "gateway.web.app.cards": {
        name: f"gateway.web.app.card_types:{name}"
        for name in ("blank_type", "create_type", "delete_type")
    },
    "gateway.web.app.credentials": {
        name: f"gateway.web.app.secret_editing:{name}"
        for name in ("blank", "create", "edit", "update")
    },
    "gateway.web.app.connections": {
        "preview_undo": "gateway.web.app.undo:preview_undo",
        "undo": "gateway.web.app.undo:undo",
    },
}
"""By today's module. An old name gives its `module:name` now, or `:name` in the same module.
`Class.old` gives the member's new name, or the `module:function` that stands in for it."""


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED_MODULES:
            return ModuleSpec(name, _MovedModule(name, __file__))
        if name in MOVED_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
            return spec
        return None


class _MovedModule(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED_MODULES[self.name])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        moved = {}
        for old, new in MOVED_NAMES[self.name].items():
            class_name, _, member = old.rpartition(".")
            if class_name:
                _add_old_member(getattr(module, class_name), member, new)
            else:
                moved[old] = self.name + new if new.startswith(":") else new
        vars(module)["__getattr__"] = partial(_find_moved, self.name, moved)
        vars(module)["__dir__"] = lambda: [*vars(module), *moved]


def _add_old_member(owner: type, old: str, new: str) -> None:
    method = resolve_name(new) if ":" in new else getattr(owner, new, None)
    attribute = property(attrgetter(new), lambda instance, value: setattr(instance, new, value))
    setattr(owner, old, method if isfunction(method) or ":" in new else attribute)


def _find_moved(module: str, moved: dict[str, str], name: str) -> object:
    if name not in moved:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(moved[name])
