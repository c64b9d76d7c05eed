"""A backup: one ZIP file with a copy of each SQLite store, and a manifest of their hashes."""

import hashlib
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.storage.files import private_file, private_folder, sync, using
from gateway.storage.schema import CENTER, OAUTH
from gateway.storage.stores import StoreFile, copy_store, failing_as

Name = Literal["oauth.sqlite", "store/memories.db"]
_NAMES: dict[str, Name] = {OAUTH.name: "oauth.sqlite", CENTER.name: "store/memories.db"}
_MANIFEST, _MAX_MANIFEST_BYTES = "manifest.json", 4096
_NO_ROOM_TO_READ = ("SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN", "SQLITE_CANTOPEN")
_UNREADABLE = (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error)


class BadBackup(CannotStart):
    pass


class Manifest(msgspec.Struct, frozen=True):
    format: Literal["memories-backup/1"]
    created_at: Annotated[int, msgspec.Meta(ge=0, le=2**35)]
    sha256: Annotated[dict[Name, str], msgspec.Meta(min_length=1)]


def create(files: Sequence[StoreFile], target: Path, now: int) -> Manifest:
    """Write a backup, even while the server runs. The target appears whole, or not at all."""
    if target.exists():
        raise BadBackup(f"{target} exists already, and was left untouched. Choose another name.")
    with failing_as(f"{target} cannot be written"), _scratch(target.parent) as scratch:
        copies = {_NAMES[file.schema.name]: scratch / file.schema.name for file in files}
        with ExitStack() as readers:
            # Both moments are fixed before either is copied. OAuth's is the earlier, so that
            # every vault and member that a connection names is in the backup.
            moments = [readers.enter_context(_moment(file, scratch)) for file in files]
            for moment, copy in zip(moments, copies.values(), strict=True):
                copy_store(moment, copy)
        hashes = {name: _sha256(copy) for name, copy in copies.items()}
        manifest = Manifest("memories-backup/1", now, hashes)
        whole = private_file(scratch / "backup")
        with ZipFile(whole, "w") as archive:
            archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
            for name, copy in copies.items():
                archive.write(copy, name)
        sync(whole)
        whole.rename(target)
        sync(target.parent)
    return manifest


@contextmanager
def unpacked(backup: Path) -> Iterator[tuple[Manifest, Path]]:
    """A temporary data folder with the backup's stores, each checked."""
    with TemporaryDirectory(prefix="memories-backup-") as scratch:
        with _opened(backup) as (archive, manifest), failing_as("It cannot be unpacked in TMPDIR"):
            for name in manifest.sha256:
                _extract(archive, manifest, name, Path(scratch, name))
        yield manifest, Path(scratch)


def restore(backup: Path, settings: Settings) -> list[StoreFile]:
    """Put every store in its place, or none. If it is killed, none opens until it is run again."""
    with _opened(backup) as (archive, manifest), ExitStack() as locks, ExitStack() as undo:
        schemas = [each for each in (OAUTH, CENTER) if _NAMES[each.name] in manifest.sha256]
        if CENTER in schemas and not settings.memories_center_data:
            raise BadBackup("The backup holds vaults. Set MEMORIES_CENTER_DATA, or pass --data.")
        files = [StoreFile.of(settings, schema) for schema in schemas]
        _not_yet_restored(files, manifest)
        for file in files:
            with failing_as(f"{file.place} cannot be written"):
                locks.enter_context(using(file.path, alone=True))
        missing = _not_yet_restored(files, manifest)  # A server may have come and gone since.
        for file in files:
            with failing_as(f"{file.place} cannot be written"):
                if not file.restore_folder.exists():
                    private_folder(file.restore_folder)
                    undo.callback(shutil.rmtree, file.restore_folder)
                sync(file.path.parent)
        copies = {file: file.restore_folder / "store" for file in missing}
        for file, copy in copies.items():
            with failing_as(f"{file.place} cannot be written"):
                for leftover in list(file.restore_folder.iterdir()):
                    leftover.unlink()
                _extract(archive, manifest, _NAMES[file.schema.name], copy)
                sync(copy)
        with failing_as("Nothing was restored"):
            for file, copy in copies.items():
                undo.callback(copy.rename(file.path).unlink)
                sync(file.path.parent)
        undo.pop_all()
        # OAuth's goes last: a server opens that store first, and so changes neither too early.
        for file in reversed(files):
            shutil.rmtree(file.restore_folder)
            sync(file.path.parent)
    return files


def _not_yet_restored(files: Sequence[StoreFile], manifest: Manifest) -> list[StoreFile]:
    """The stores still to restore. Refuses any existing file that is not from this backup."""
    missing = [file for file in files if not file.path.exists()]
    is_unfinished = missing or any(file.restore_folder.exists() for file in files)
    for file in files:
        wanted = manifest.sha256[_NAMES[file.schema.name]]
        is_ours = is_unfinished and file.path.is_file() and _sha256(file.path) == wanted
        # SQLite would replay another database's leftover log into the restored one.
        for suffix in ("", "-wal", "-shm", "-journal"):
            if (found := Path(f"{file.path}{suffix}")).exists() and (suffix or not is_ours):
                raise BadBackup(
                    f"{found} exists, so nothing was restored. Restore into an empty folder, "
                    "or stop the server and move its data aside."
                )
    return missing


@contextmanager
def _opened(backup: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    with ExitStack() as resources:
        try:
            archive = resources.enter_context(ZipFile(backup))
            # zipfile would report these as an OSError, which is kept for a disk that fails.
            for each in archive.infolist():
                if each.header_offset < 0 or each.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                    raise BadZipFile
            with archive.open(_MANIFEST) as member:
                manifest = msgspec.json.decode(member.read(_MAX_MANIFEST_BYTES), type=Manifest)
        except (*_UNREADABLE, msgspec.DecodeError):
            raise BadBackup(
                f"{backup} is cut short, or is not a backup that this version of Memories reads."
            ) from None
        yield archive, manifest


def _extract(archive: ZipFile, manifest: Manifest, name: Name, path: Path) -> None:
    damaged = f"{archive.filename} is damaged: {name}"
    try:
        with archive.open(name) as member, private_file(path).open("wb") as copy:
            shutil.copyfileobj(member, copy)
    except _UNREADABLE:
        raise BadBackup(f"{damaged} is missing from it, or fails its checksum.") from None
    if _sha256(path) != manifest.sha256[name]:
        raise BadBackup(f"{damaged} was altered after the backup was made.")
    schema = OAUTH if name == _NAMES[OAUTH.name] else CENTER
    file = StoreFile(schema, path, f"{name} in {archive.filename}")
    with file.reading() as store, failing_as(damaged):
        if not schema.version(store, file.place):
            raise BadBackup(f"{damaged} is empty.")
        if (fault := store.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
            raise BadBackup(f"{damaged} fails SQLite's integrity check: {fault!r}")
        if store.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise BadBackup(f"{damaged} has rows that refer to missing ones.")


@contextmanager
def _moment(file: StoreFile, scratch: Path) -> Iterator[Connection]:
    """Read a snapshot of the store, or of a copy if SQLite has no room for files beside it."""
    with ExitStack() as resources:
        try:
            moment = resources.enter_context(file.reading())
        except CannotStart as error:
            cause = error.__cause__.orig if isinstance(error.__cause__, DBAPIError) else None
            if getattr(cause, "sqlite_errorname", None) not in _NO_ROOM_TO_READ:
                raise
            resources.enter_context(using(file.path, alone=True))
            copy = replace(file, path=scratch / f"{file.schema.name}.raw")
            for suffix in ("", "-wal"):
                if (part := Path(f"{file.path.resolve()}{suffix}")).exists():
                    shutil.copyfile(part, f"{copy.path}{suffix}")
            moment = resources.enter_context(copy.reading())
        yield moment


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A temporary folder on the result's file system, so that a rename can put it in place."""
    private_folder(folder)
    with TemporaryDirectory(prefix=".memories-", dir=folder) as scratch:
        yield Path(scratch)
