"""Finds and loads the embedding model: a folder, or a name on the Hugging Face hub."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.errors import BadSettings

if TYPE_CHECKING:
    from center.search.model import Model

# The hub's client and its downloader read this once, when they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "none"
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


@cache
def load_model(name: str) -> "Model | None":
    if name.lower() in ("", NO_MODEL):
        return None
    try:
        from center.search.model import Model

        folder = Path(name).expanduser()
        is_place = folder.is_dir() or name.startswith(("/", ".", "~"))
        find = _in_folder(folder) if is_place else _on_hub(name)
        return Model(find(_NETWORKS), find(["tokenizer.json"]))
    except ImportError as error:
        raise BadSettings(
            "MEMORIES_EMBEDDING_MODEL: needs the package's `semantic` extra, "
            "and a platform that ONNX Runtime is built for"
        ) from error
    except Exception as error:  # ONNX Runtime and the tokenizer raise plain exceptions.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise BadSettings(f"MEMORIES_EMBEDDING_MODEL: cannot load {name}: {cause}") from error


def _in_folder(folder: Path) -> Callable[[Sequence[str]], Path]:
    def find(names: Sequence[str]) -> Path:
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise FileNotFoundError(f"the folder has no {' or '.join(names)}")

    return find


def _on_hub(repository: str) -> Callable[[Sequence[str]], Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def find(names: Sequence[str]) -> Path:
        # What was downloaded once is used as it is, so a later start needs no network.
        for name in names:
            if isinstance(cached := try_to_load_from_cache(repository, name), str):
                return Path(cached)
        for name in names:
            with suppress(RemoteEntryNotFoundError):
                return Path(hf_hub_download(repository, name))
        raise FileNotFoundError(f"the hub has no {' or '.join(names)} for it")

    return find
