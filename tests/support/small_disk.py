"""A disk that can really fill up: a small tmpfs, in a mount namespace of its own."""

import errno
import os
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import needs

_MOUNT = 'mount -t tmpfs -o size=4m small "$0" && echo mounted && exec cat'


@dataclass(frozen=True)
class SmallDisk:
    folder: Path
    """As it is reached from outside the namespace."""

    def fill(self, leaving=0):
        self.make_room()
        with (self.folder / "filler").open("wb", buffering=0) as filler:
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                while True:
                    filler.write(bytes(65536))
            filler.truncate(filler.tell() - leaving)

    def make_room(self):
        (self.folder / "filler").unlink(missing_ok=True)


@contextmanager
def small_disk(program):
    """The program's data folder is on it, and its commands run where they can see that."""
    program.data.mkdir()
    holding = [needs.program("unshare"), "-Urm", "sh", "-c", _MOUNT, program.data]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This machine allows no mount namespace")
        enter = f"{needs.program('nsenter')} -t {holder.pid} -U -m --preserve-credentials --wd=."
        usual, program.commands = program.commands, program.home / "entering"
        program.commands.mkdir()
        for name in ("memories", "seed-admin"):
            script = program.commands / name
            script.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(str(usual / name))} "$@"\n')
            script.chmod(0o700)
        yield SmallDisk(Path(f"/proc/{holder.pid}/root{program.data}"))
