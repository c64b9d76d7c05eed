"""Loads the embedding model that the settings name, or fetches the default one while serving."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gateway.errors import BadSettings
from gateway.models import files
from gateway.models.files import DEFAULT_MODEL as DEFAULT_MODEL

if TYPE_CHECKING:
    from center.center import Center
    from center.search.model import Model

NO_MODEL = "none"
_RETRY_SECONDS = 600
_NEEDS = "needs the package's `semantic` extra, and a platform that ONNX Runtime is built for"


@cache
def load_model(name: str) -> "Model | None":
    if name.lower() in ("", NO_MODEL):
        return None
    try:
        from center.search.model import Model

        found = files.gather(name)
        return Model(
            found.network,
            found.tokenizer,
            found.profile,
            weights=found.weights,
            sentencepiece=found.sentencepiece,
        )
    except ImportError as error:
        raise BadSettings(f"MEMORIES_EMBEDDING_MODEL: {_NEEDS}") from error
    except Exception as error:  # ONNX Runtime and the tokenizer raise plain exceptions.
        cause = files.cause_of(error)
        raise BadSettings(f"MEMORIES_EMBEDDING_MODEL: cannot load {name}: {cause}") from error


async def add_default_model(center: "Center", say: Callable[[str], None]) -> None:
    """Search is by keywords until this returns. After a failed download, it tries again."""
    if not (find_spec("onnxruntime") and find_spec("huggingface_hub")):
        say(f"Serving keyword search only: search by meaning {_NEEDS}.")
        return
    if not files.is_ready(DEFAULT_MODEL):
        say(f"Serving keyword search only, while {DEFAULT_MODEL} is downloaded (up to 0.5 GB).")
        while failure := await _fetch_in_subprocess(DEFAULT_MODEL):
            say(f"Serving keyword search only, and trying again in ten minutes: {failure}")
            await asyncio.sleep(_RETRY_SECONDS)
    try:
        model = await asyncio.to_thread(load_model, DEFAULT_MODEL)
    except BadSettings as error:
        say(f"Serving keyword search only. {error}")
        return
    if model:
        await center.use_model(model)
        say("Search by meaning is on, in any language.")


async def _fetch_in_subprocess(name: str) -> str:
    """Returns why it failed, if it did. Unlike a thread, it ends when the server does."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", files.__name__, name),
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"TQDM_POSITION": "-1"},  # Or the hub shows progress only on a terminal.
    )
    try:
        cause, _ = await process.communicate()  # Its progress bars go to our standard error.
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return (cause.decode().strip() or "the download was stopped") if process.returncode else ""
