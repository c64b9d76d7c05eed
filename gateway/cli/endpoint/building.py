"""Puts an endpoint together from its home."""

import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from litestar.types import ASGIApp

from center.center import Center
from center.client import CenterClient
from center.endpoint.app import socket_app
from center.endpoint.config import TrustedCenter, read_config
from center.endpoint.local import LocalVault
from center.endpoint.owner import Owner, revoke_untrusted_grants
from center.errors import Invalid
from center.ports import Clock, Hasher
from center.search.embedder import Embedder
from center.store.store import Store
from gateway.cli.center.connection import ADMIN_TOKEN, TOKEN
from gateway.cli.endpoint.sockets import endpoint_folder
from gateway.config.settings import Settings
from gateway.errors import BadSettings, CannotStart
from gateway.runtime import outbound
from gateway.runtime.cors import Cors
from gateway.runtime.edge import Edge
from gateway.runtime.jobs import SWEEP_SECONDS, Job
from gateway.storage import backup
from gateway.storage.files import FULL_FLUSH
from gateway.storage.schema import CENTER
from gateway.storage.stores import center_file, failing_as, open_store
from gateway.wiring.embedding import load_model

_IDLE_CHECK_SECONDS = 1
_USED = ("MEMORIES_EMBEDDING_MODEL", "WEBHOOK_ALLOW_HOSTS", "OUTBOUND_CA_FILE")


@dataclass(frozen=True)
class Daemon:
    app: ASGIApp
    jobs: list[Job]


@asynccontextmanager
async def open_daemon(
    home: Path,
    variables: Mapping[str, str],
    clock: Clock,
    hasher: Hasher,
    ca_file: Path | None = None,
    insecure: bool = False,
) -> AsyncIterator[Daemon]:
    """Build the daemon. With a SaaS Center it opens no store, and so has no fallback."""
    config = read_config(home)
    async with AsyncExitStack() as resources:
        if config.saas:
            hosted = resources.enter_context(_hosted(config.saas, variables, ca_file, insecure))
            app, jobs = socket_app(Owner(config, None), hosted), []
        else:
            opening = _local_vault(endpoint_folder(home), variables, clock, hasher)
            local = await resources.enter_async_context(opening)
            await revoke_untrusted_grants(config, local)
            app = socket_app(Owner(config, local), local)
            jobs = [
                Job("the idle lock", _IDLE_CHECK_SECONDS, local.lock_if_idle),
                Job("sweep", SWEEP_SECONDS, local.sweep),
            ]
        yield Daemon(Edge(app, Cors([])), jobs)


def _hosted(
    saas: TrustedCenter, variables: Mapping[str, str], ca_file: Path | None, insecure: bool
) -> CenterClient:
    token = variables.get(TOKEN, "").strip()
    if not token or token == variables.get(ADMIN_TOKEN, "").strip():
        raise BadSettings(
            f"{TOKEN}: must be a member's or a grant's bearer for the SaaS Center {saas.id}, "
            "and never the admin token"
        )
    return CenterClient(saas.url, token, ca_file=ca_file, insecure=insecure)


@asynccontextmanager
async def _local_vault(
    folder: Path, variables: Mapping[str, str], clock: Clock, hasher: Hasher
) -> AsyncIterator[LocalVault]:
    settings = Settings.load({name: variables[name] for name in _USED if name in variables})
    model = load_model(settings.memories_embedding_model)
    transport = outbound.unshared_transport(outbound.tls_context(settings.outbound_ca_file))
    poster = outbound.GuardedClient(transport, settings.webhook_allow_hosts)

    def build(store: Store) -> Center:
        return Center(store, poster, embedder=Embedder(store, model) if model else None)

    async def restore(file: Path, prepare: Callable[[Store], Awaitable[None]]) -> None:
        try:
            with failing_as(f"{file} was not restored"), backup.unpacked(file) as (_, scratch):
                async with open_store(_stored_in(scratch), CENTER) as copy:
                    await prepare(Store(copy, hasher, clock))
                _copy_over(center_file(scratch), center_file(folder))
        except CannotStart as error:
            raise Invalid("{reason}", reason=error) from None

    async with transport, open_store(_stored_in(folder), CENTER) as database:
        local = LocalVault(Store(database, hasher, clock), build, restore)
        try:
            yield local
        finally:
            await local.close()


def _stored_in(folder: Path) -> Settings:
    return Settings.load({"MEMORIES_CENTER_DATA": str(folder)})


def _copy_over(source: Path, target: Path) -> None:
    """Copy a database over another in one transaction, which is safe for open connections."""
    with closing(sqlite3.connect(source)) as copy, closing(sqlite3.connect(target)) as store:
        store.execute(FULL_FLUSH)
        copy.backup(store)
