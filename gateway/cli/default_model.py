"""Quickstart's search model. Its settings name none, and mean the default wherever they go."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import click

from gateway.errors import BadSettings
from gateway.models.files import DEFAULT_MODEL, is_ready
from gateway.wiring.embedding import add_default_model, load_model

if TYPE_CHECKING:
    from gateway.config.settings import Settings
    from gateway.services import Services

QUICKSTART_ID_PREFIX = "quickstart-"


def with_ready_model(settings: "Settings", *, always: bool = False) -> "Settings":
    """Name the default model if it is on this machine, so that the first search has it."""
    with suppress(BadSettings, ImportError):  # `fetching_model` says what is wrong.
        if (
            _means_default(settings, always)
            and is_ready(DEFAULT_MODEL)
            and load_model(DEFAULT_MODEL)
        ):
            return settings.model_copy(update={"memories_embedding_model": DEFAULT_MODEL})
    return settings


@asynccontextmanager
async def fetching_model(services: "Services", *, always: bool = False) -> AsyncIterator[None]:
    """Fetch the default model in the background, if it is meant and still lacking."""
    if not (services.center and _means_default(services.settings, always)):
        yield
        return
    fetch = asyncio.create_task(add_default_model(services.center, click.echo))
    try:
        yield
    finally:
        fetch.cancel()
        with suppress(asyncio.CancelledError):
            await fetch


def _means_default(settings: "Settings", always: bool) -> bool:
    is_quickstarts = always or settings.memories_center_id.startswith(QUICKSTART_ID_PREFIX)
    return is_quickstarts and not settings.memories_embedding_model
