"""Gathers what a model needs to run. `python -m gateway.models.files NAME` does only that."""

import hashlib
import mmap
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from center.search.profile import Profile
from gateway.models.profiles import PROFILE_FILES, read_profile
from gateway.models.sources import Folder, Repository, Source

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DEFAULT_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
# Its unquantised ONNX file would take half a gigabyte of memory.
_DEFAULT_NETWORKS = ("onnx/model_quint8_avx2.onnx",)
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_SAFETENSORS, _CONFIG = "model.safetensors", "config.json"
_TOKENIZER, _SENTENCEPIECE = "tokenizer.json", "sentencepiece.bpe.model"
_CONVERSION = "1"
"""Raise it when `bert_graph` writes something else, so that earlier results are not reused."""


@dataclass(frozen=True)
class ModelFiles:
    network: Path
    weights: Sequence[Path]
    tokenizer: Path
    sentencepiece: Path | None
    profile: Profile


def is_ready(name: str) -> bool:
    """Whether it would load without a download or a conversion."""
    source, networks = _source_of(name)
    safetensors = source.local(_SAFETENSORS)
    return any(map(source.local, networks)) or bool(
        safetensors and _converted(safetensors).exists()
    )


def gather(name: str) -> ModelFiles:
    """What was downloaded once is used as it is, so a later start needs no network."""
    source, networks = _source_of(name)
    choices = (*networks, _SAFETENSORS)
    if not (found := _first(choices, source.local)):
        for small in (_TOKENIZER, _SENTENCEPIECE, _CONFIG, *PROFILE_FILES):
            source.fetch(small)
        found = _first(choices, source.fetch)  # Last, so that having it means having the rest.
    if not found:
        raise FileNotFoundError(f"it has no {' or '.join(choices)}")
    file, network = found
    tokenizer, profile = _required(source, _TOKENIZER), read_profile(source, name)
    if file == _SAFETENSORS:
        network = _convert(_required(source, _CONFIG), network)
        weights = [network.with_name(f"{network.name}_data")]
    else:
        weights = [_required(source, data) for data in _external_data(file, network)]
    return ModelFiles(network, weights, tokenizer, source.local(_SENTENCEPIECE), profile)


def _source_of(name: str) -> tuple[Source, Sequence[str]]:
    if name == DEFAULT_MODEL:
        return Repository(name, _DEFAULT_REVISION), _DEFAULT_NETWORKS
    folder = Path(name).expanduser()
    is_place = folder.is_dir() or name.startswith(("/", ".", "~"))
    return Folder(folder) if is_place else Repository(name), _NETWORKS


def _first(names: Sequence[str], find: Callable[[str], Path | None]) -> tuple[str, Path] | None:
    return next(((name, path) for name in names if (path := find(name))), None)


def _required(source: Source, name: str) -> Path:
    if (path := source.fetch(name)) is None:
        raise FileNotFoundError(f"it has no {name}")
    return path


def _external_data(name: str, network: Path) -> list[str]:
    """The files of weights that the network names, under either of the two usual endings."""
    with network.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as graph:
        usual = (f"{name}_data", f"{name}.data")
        return [each for each in usual if graph.find(PurePosixPath(each).name.encode()) >= 0]


def _converted(safetensors: Path) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    facts = safetensors.stat()
    identity = f"{_CONVERSION} {safetensors.resolve()} {facts.st_size} {facts.st_mtime_ns}"
    key = hashlib.sha256(identity.encode()).hexdigest()[:24]
    return Path(HF_HUB_CACHE, ".converted-by-memories", key, "model.onnx")


def _convert(config: Path, safetensors: Path) -> Path:
    """The result appears whole or not at all, also when two servers start at once."""
    if (target := _converted(safetensors)).exists():
        return target
    target.parent.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        program = [sys.executable, "-P", "-m", "gateway.models.bert_graph"]
        command = [*program, *map(str, (config, safetensors, draft / target.name))]
        result = subprocess.run(command, capture_output=True, text=True)  # noqa: S603
        if result.returncode:
            raise ValueError(
                result.stderr.strip().rpartition("\n")[2] or "its conversion was killed"
            )
        with suppress(OSError):  # The other server was first.
            draft.rename(target.parent)
    return target


def cause_of(error: Exception) -> str:
    return next(iter(str(error).splitlines()), type(error).__name__)


if __name__ == "__main__":
    try:
        gather(sys.argv[1])
    except Exception as failure:  # The hub's client has errors of many kinds.
        print(cause_of(failure))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(1)
