"""`memories serve`, forked from a process that has done the imports, which are most of a start."""

import multiprocessing
import os
import pkgutil
from contextlib import contextmanager
from pathlib import Path

from tests.support.program import Server, wait_until

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("center", "gateway", "mcp_tools", "oauth", "seed")
_LOADED_ON_FIRST_USE = (
    *("aiosqlite", "asyncpg", "alembic.command", "alembic.runtime.migration"),
    *("sqlalchemy.dialects.sqlite.aiosqlite", "sqlalchemy.dialects.postgresql.asyncpg"),
    *("attrs", "certifi", "httpcore", "anyio._backends._asyncio"),
    *("litestar.plugins.pydantic", "litestar.plugins.opentelemetry", "alembic.config"),
    *("uvicorn.lifespan.off", "uvicorn.protocols.http.auto"),
)


def _our_modules():
    for package in _PACKAGES:
        for folder in {path.parent for path in (_ROOT / package).rglob("__init__.py")}:
            prefix = ".".join(folder.relative_to(_ROOT).parts) + "."
            for module in pkgutil.iter_modules([str(folder)], prefix):
                if not module.name.endswith("__main__"):
                    yield module.name


def _serve(cwd, variables, output):
    from gateway.cli.main import memories

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    for number, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(output / name, os.O_WRONLY), number)
    memories(["serve"])


class _Forked(multiprocessing.get_context("forkserver").Process):
    def poll(self):
        return self.exitcode


@contextmanager
def serve_forked(program, preload=(), **variables):
    """As `Program.serve`. `preload` names what the main module imports, as each fork runs it."""
    multiprocessing.set_forkserver_preload(
        [*sorted(_our_modules()), *_LOADED_ON_FIRST_USE, *preload]
    )
    output = program.home / "output"
    output.mkdir(exist_ok=True)
    for name in ("stdout", "stderr"):
        (output / name).write_text("")
    variables = {"HOME": str(program.home), "MEMORIES_EMBEDDING_MODEL": "none"} | variables
    process = _Forked(target=_serve, args=(program.cwd, variables, output))
    process.start()
    server = Server(process, program.port, output)
    try:
        wait_until(lambda: '"listening"' in server.log, process, lambda: server.log)
        yield server
    except Exception as failure:
        failure.add_note(f"The end of the server's log:\n{server.log[-6000:]}")
        raise
    finally:
        process.kill()
        process.join()
