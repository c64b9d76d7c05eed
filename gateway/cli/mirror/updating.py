"""Decides what an export changes in a mirror, and changes it so that a crash spoils nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec import structs

from center.errors import Conflict
from center.transfer.mirror_names import PRIVATE
from center.transfer.operations import View
from center.transfer.record import Record
from center.transfer.sources.own_markdown import Namer, files_at, paths_of
from gateway.cli.mirror.folder import Entry, Folder, Manifest, digest_of, may_be_ours
from gateway.cli.mirror.links import Linker
from gateway.cli.mirror.recognising import VaultContent, exported_note

_EDITED = (
    "It was edited here. To keep the edit, `memories import` this folder. To get the vault's "
    "version, delete the file or move it out. Then export again."
)
_ADDED_TO = (
    "It was given properties or comments that the vault cannot keep. Move them into its text, and "
    "`memories import` this folder. Or delete the file. Then export again."
)
_BOTH = (
    "It has changed in the vault, and may have been edited here. Move it out of the folder, "
    "export again, and carry over what you want to keep."
)
_GONE = "It is no longer in the vault, and may have been edited here. Delete it or move it out."
_NOW_PRIVATE = "It is private in the vault, but git does not ignore this copy."


@dataclass
class Changes:
    """What became of the records, each named by its first file."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    private: int = 0
    kept: dict[str, str] = field(default_factory=dict)
    """The files that were left as they are, and why."""


class Update:
    """One run: making it looks at the folder, and only `apply` changes anything."""

    def __init__(
        self, folder: Folder, vault: VaultContent, view: View, *, take_over: bool, is_whole: bool
    ) -> None:
        self.changes = Changes()
        self._folder, self._vault, self._view = folder, vault, view
        self._held = set[str]()  # The ids whose files stay as they are.
        self._linked_in_private = {
            asset for record in vault.records.values() if record.private for asset in record.links
        }
        manifest = folder.manifest()
        self._old = self._still_there(manifest) if manifest else self._recognised()
        self._old_paths = defaultdict[str, list[str]](list)
        for path in sorted(self._old, key=lambda path: path.endswith(".md")):
            self._old_paths[self._old[path].id].append(path)
        gone = self._old_paths.keys() - set(vault.records)
        if not take_over:
            self._check_same_vault(manifest, gone)
        if not is_whole:  # This may be the only good copy of what is damaged in the vault.
            for asset in gone:
                self._hold(asset, "The vault has damaged items, so nothing is removed.")
        for asset in sorted(self._old_paths.keys() - self._held):
            self._hold_if_edited(asset)
        self._new = {path: entry for path, entry in self._old.items() if entry.id in self._held}
        self._writes: list[str] = []
        self._paths = dict(self._named())
        self._linker = Linker(vault.records, self._paths)
        self._plan()

    def apply(self) -> None:
        folder = self._folder
        folder.remove_drafts()
        # First, since a new name may differ from an old one only in case.
        for path, entry in self._old.items():
            if (path not in self._new or self._new[path].id != entry.id) and self._is_free(path):
                folder.remove(path)
        announced = {}
        for path in self._writes:
            new, old = self._new[path], self._old.get(path)
            before = old if old and old.id == new.id else Entry(new.id, wanted=new.wanted)
            announced[path] = structs.replace(before, pending=new.digest)
        folder.save(Manifest(self._view, self._new | announced))
        for path in self._writes:
            if self._is_free(path):
                folder.write(path, self._files_of(self._new[path].id)[path])
            else:
                self._new[path] = announced[path]
        folder.save(Manifest(self._view, self._new))

    def _is_free(self, path: str) -> bool:
        """Look once more just before a change, since an editor may be open on the folder."""
        if not self._folder.has(path) or (path in self._old and self._is_as_written(path)):
            return True
        self.changes.kept[path] = "It changed while the export ran. Export again."
        return False

    def _is_as_written(self, path: str) -> bool:
        return self._digest_at(path) == self._old[path].digest

    def _digest_at(self, path: str) -> str | None:
        data = self._folder.read(path)
        return None if data is None else digest_of(data)

    def _still_there(self, manifest: Manifest) -> dict[str, Entry]:
        entries = {}
        for path, entry in manifest.files.items():
            self._folder.check_folders(path)
            if entry.pending and self._digest_at(path) == entry.pending:
                entries[path] = structs.replace(entry, digest=entry.pending, pending="")
            elif self._folder.has(path) and (entry.digest or not entry.pending):
                entries[path] = structs.replace(entry, pending="")
        return entries

    def _recognised(self) -> dict[str, Entry]:
        """Find the notes of an export without a manifest. A person's copy of one is not ours."""
        entries, seen = dict[str, Entry](), set[str]()
        paths = [path for path in self._folder.paths() if may_be_ours(path)]
        for path in sorted((path for path in paths if path.endswith(".md")), key=len):
            if (note := exported_note(self._folder, path)) and note.id not in seen:
                wanted = paths_of(note.record, Namer(), PRIVATE * path.startswith(PRIVATE))
                if len(wanted) != len(note.paths) or not all(map(may_be_ours, note.paths)):
                    continue
                # Its title may have been edited, and then the vault's gave it its name.
                current = paths_of(self._vault.records.get(note.id, note.record), Namer())
                for names in (wanted, current):
                    if re.fullmatch(rf"{re.escape(names[-1][:-3])}( \d+)?\.md", path):
                        seen.add(note.id)
                        pairs = zip(note.paths, names, strict=False)
                        entries |= {each: Entry(note.id, wanted=name) for each, name in pairs}
                        break
        return entries

    def _check_same_vault(self, manifest: Manifest | None, gone: set[str]) -> None:
        root = self._folder.root
        if manifest and manifest.view.vault != self._view.vault:
            raise Conflict(
                "{path} is a mirror of another vault. Choose another folder, or give --take-over "
                "to replace its notes with this vault's.",
                path=root,
            )
        if manifest and gone and not self._view.covers(manifest.view):
            raise Conflict(
                "{path} was exported with wider access, and {count} of its notes are out of reach "
                "now. Use that access or another folder, or give --take-over to remove them.",
                path=root,
                count=len(gone),
            )
        if not manifest:
            unknown = sum(not self._is_in_vault(asset) for asset in gone)
            if unknown * 2 > len(self._old_paths):
                raise Conflict(
                    "{path} holds an export of another vault, or of more than is in reach now. "
                    "Choose another folder, or give --take-over to export beside its notes.",
                    path=root,
                )

    def _is_in_vault(self, asset: str) -> bool:
        paths = self._old_paths[asset]
        note = exported_note(self._folder, paths[-1])
        # The note vouches only for itself and its own attachment, whatever the manifest says.
        return note is not None and set(paths) <= set(note.paths) and self._vault.holds(note)

    def _hold_if_edited(self, asset: str) -> None:
        paths, record = self._old_paths[asset], self._vault.records.get(asset)
        if all(map(self._is_as_written, paths)):
            return
        digests = {path: self._digest_at(path) or "" for path in paths}
        has_moved_on = record is None or self._old[paths[-1]].version != _version_of(record)
        if has_moved_on and self._is_in_vault(asset):  # The edit was imported, or there was none.
            for path, digest in digests.items():
                self._old[path] = structs.replace(self._old[path], digest=digest)
        elif record is None:
            self._hold(asset, _GONE)
        else:
            note = exported_note(self._folder, paths[-1])
            is_stale = note and (note.record.updated_at or 0) < (record.updated_at or 0)
            why = _BOTH if is_stale else _ADDED_TO if note and note.has_additions else _EDITED
            is_exposed = self._root_of(record) and not paths[0].startswith(PRIVATE)
            self._hold(asset, f"{why} {_NOW_PRIVATE}" if is_exposed else why)

    def _hold(self, asset: str, why: str) -> None:
        self._held.add(asset)
        paths = self._old_paths[asset]
        edited = [path for path in paths if not self._is_as_written(path)]
        self.changes.kept |= dict.fromkeys(edited or paths, why)

    def _root_of(self, record: Record) -> str:
        if record.kind == "file" and record.id in self._linked_in_private:
            return PRIVATE
        owners = (record, self._vault.records.get(record.holder, record))
        return PRIVATE if any(each.private or each.e2e for each in owners) else ""

    def _named(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Give each record its paths. One keeps those that it has for as long as its title."""
        records, unnamed, staying = self._vault.records, [], set(self._new)
        for asset, record in records.items():
            paths = tuple(self._old_paths.get(asset, ()))
            wanted = paths_of(record, Namer(), self._root_of(record))
            if asset in self._held or wanted == tuple(self._old[path].wanted for path in paths):
                staying.update(paths)
                yield asset, paths
            else:
                unnamed.append(asset)
        namer = Namer(staying | (set(self._folder.paths()) - self._old.keys()))
        for asset in sorted(unnamed, key=lambda asset: (records[asset].created_at or 0, asset)):
            yield asset, paths_of(records[asset], namer, self._root_of(records[asset]))

    def _files_of(self, asset: str) -> dict[str, bytes]:
        """Made anew for writing, since all of them at once may not fit in memory."""
        record = self._vault.records[asset]
        return dict(files_at(self._paths[asset], record, self._linker.links_of(asset, record)))

    def _plan(self) -> None:
        records, changes = self._vault.records, self.changes
        for asset, paths in sorted(self._paths.items(), key=lambda pair: pair[1]):
            record, before = records[asset], tuple(self._old_paths.get(asset, ()))
            changes.private += paths[0].startswith(PRIVATE)
            if asset in self._held:
                continue
            self._folder.check_folders(paths[0])
            files = self._files_of(asset)
            version, wanted = _version_of(record), paths_of(record, Namer(), self._root_of(record))
            for (path, data), name in zip(files.items(), wanted, strict=True):
                self._new[path] = Entry(asset, version, digest_of(data), wanted=name)
            if paths == before and all(self._old[p].digest == self._new[p].digest for p in paths):
                changes.unchanged += 1
                continue
            self._writes += [
                path
                for path, data in files.items()
                if path not in before or self._folder.read(path) != data
            ]
            if not before:
                changes.added.append(paths[0])
            elif set(before) <= set(paths):
                changes.updated.append(paths[0])
            else:
                changes.renamed.append(f"{before[0]} → {paths[0]}")
        gone = self._old_paths.keys() - set(records) - self._held
        changes.removed = sorted(self._old_paths[asset][0] for asset in gone)


def _version_of(record: Record) -> str:
    return digest_of(msgspec.json.encode(record))[:16]
