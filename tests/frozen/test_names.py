"""Each `names-*.txt` has a line for every module of a release: its path, then its public names."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import importlib, operator, sys
for module, *names in map(str.split, sys.stdin):
    for name in names or ["__name__"]:
        try:
            operator.attrgetter(name)(importlib.import_module(module))
        except (AttributeError, ImportError):
            print(f"{module}:{name}")
"""


def test_every_released_name_imports_from_its_old_path():
    """In a process of its own, as a program that knows only the old paths would."""
    released = "".join(path.read_text() for path in Path(__file__).parent.glob("names-*.txt"))
    assert "center.client" in released
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, input=released, capture_output=True, text=True, check=True)
    assert result.stdout.split() == [], "Add these to center/released.py"
