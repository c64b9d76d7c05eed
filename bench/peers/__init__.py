"""Installs the peers into `bench/.peers`, at the versions pinned here, and starts them."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.assistant import free_port, running
from bench.report import progress

_SOURCES = Path(__file__).resolve().parent
_INSTALLED = _SOURCES.with_name(".peers")
_UV = shutil.which("uv", path=_SOURCES.parents[1] / ".tools/bin") or "uv"
_TYPESCRIPT = [
    "@modelcontextprotocol/server@2.6.0",
    "@modelcontextprotocol/node@2.1.2",
    "jose@6.3.1",
    "zod@4.6.7",
]
_FASTMCP = ["fastmcp==4.2.11", "mcp==2.4.1"]
_MEMORY_SERVICE = ["mcp-memory-service==12.4.0", "onnxruntime==1.32.0", "tokenizers==0.23.3"]
_FAST_UVICORN = ["uvicorn==0.58.0", "uvloop==0.24.0", "httptools==0.9.0"]


def upstream(core):
    return _serving(["node", _SOURCES / "upstream.mjs"], {}, core)


def typescript(variables, core):
    folder = _installed("typescript", ["npm", "install", "--silent", "--prefix=.", *_TYPESCRIPT])
    server = shutil.copy(_SOURCES / "typescript.mjs", folder)  # Node finds packages beside it.
    return _serving(["node", server], variables | {"NODE_ENV": "production"}, core)


def fastmcp(variables, core):
    python = _python_with("fastmcp", sys.executable, _FASTMCP)
    return _serving([python, _SOURCES / "fastmcp_echo.py"], variables, core)


def memory_service(base_python, model, key):
    python = _python_with("memory-service", base_python, _MEMORY_SERVICE)
    variables = {
        "HOME": str(python.parents[2]),  # It keeps its model there.
        "MCP_API_KEY": key,
        "MCP_MEMORY_BASE_DIR": ".",
        "MCP_MEMORY_USE_ONNX": "1",
        "MCP_ONNX_MODEL_REPO": model,
        "MCP_EMBEDDING_MODEL": "from-the-hub",  # Under its default name, the repository is ignored.
        "MCP_MDNS_ENABLED": "false",
        "MCP_SEMANTIC_DEDUP_ENABLED": "false",  # It would refuse lines that resemble earlier ones.
        "LOG_LEVEL": "WARNING",
    }
    app = ["mcp_memory_service.web.app:app", "--no-access-log", "--timeout-keep-alive=75"]
    return _serving([python, "-m", "uvicorn", *app], variables, None)


@contextmanager
def _serving(command, variables, core):
    port = free_port()
    with (
        TemporaryDirectory() as folder,
        running(command, port, folder, variables | {"UVICORN_PORT": str(port)}, core) as process,
    ):
        yield process, port


def _python_with(name, base_python, packages):
    create = [_UV, "venv", "--quiet", "--clear", "--no-project", f"--python={base_python}", "venv"]
    install = [_UV, "pip", "install", "--quiet", "--python=venv", *packages, *_FAST_UVICORN]
    return _installed(name, create, install) / "venv/bin/python"


def _installed(name, *commands):
    """The commands run again only when they change."""
    folder = _INSTALLED / name
    receipt = folder / "installed"
    if not receipt.exists() or receipt.read_text() != repr(commands):
        progress(f"Installing {name}")
        folder.mkdir(parents=True, exist_ok=True)
        for command in commands:
            subprocess.run(command, cwd=folder, check=True)
        receipt.write_text(repr(commands))
    return folder
