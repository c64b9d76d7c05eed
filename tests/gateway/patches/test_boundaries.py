"""Only gateway/patches/ uses a library's internals, and every imported library is declared."""

import ast
import sys
import tomllib
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[3]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
OURS = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
PATCHES = "gateway/patches/"
UNDOCUMENTED_MODULES = (
    "authlib.oauth2.base",
    "authlib.oauth2.rfc6749.util",
    "dotenv.main",
    "dotenv.parser",
    "mcp.server.connection",
    "mcp.server.runner",
    "mcp.shared.inbound",
    "sqlalchemy.engine.result",
    "uvicorn.protocols",
)
# Named tuples and SQLAlchemy's rows keep these public names apart from their fields.
PUBLIC_DESPITE_THE_UNDERSCORE = {"_asdict", "_fields", "_mapping", "_replace", "_exit"}
# oauth/ lies below gateway/, so it cannot import a patch. Authlib has an upper bound too.
EXCEPTIONS = {
    ("oauth/endpoints.py", "authlib.oauth2.base.invalid_error_characters"),
    ("oauth/grants/credentials.py", "authlib.oauth2.rfc6749.util.extract_basic_authorization"),
}


@cache
def sources():
    paths = (path for package in OURS for path in (ROOT / package).rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text()) for path in paths}


@cache
def declared():
    project = PROJECT["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for lines in lists for line in lines]
    return {canonicalize_name(each.name): each for each in requirements}


installed = cache(packages_distributions)


def distributions_of(module):
    return {canonicalize_name(name) for name in installed().get(module, [module])}


def imports(tree):
    """Each name that is imported from outside the project, with its full dotted name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                dotted = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                if dotted.partition(".")[0] not in OURS:
                    yield alias.asname or alias.name, dotted


def libraries(tree):
    return {dotted.partition(".")[0] for _, dotted in imports(tree)} - sys.stdlib_module_names


def is_private(name):
    return name[0] == "_" and not name.endswith("__") and name not in PUBLIC_DESPITE_THE_UNDERSCORE


def defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                yield name


def library_class(base, imported):
    first, *rest = ast.unparse(base).partition("[")[0].split(".")
    if first not in imported:
        return None
    module, _, name = ".".join([imported[first], *rest]).rpartition(".")
    return getattr(import_module(module), name)


def internals_used(tree, inherited=frozenset()):
    """`inherited` are the private names that `self` may have from a class in another file."""
    imported, own = dict(imports(tree)), set(defined_in(tree))
    for dotted in imported.values():
        if dotted.startswith(UNDOCUMENTED_MODULES) or any(map(is_private, dotted.split("."))):
            yield dotted
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name) if name in inherited:
                pass
            case ast.Attribute(attr=name) if is_private(name) and name not in own:
                yield name
            case ast.Call(
                func=ast.Name(id="getattr" | "setattr"), args=[_, ast.Constant(str(name)), *_]
            ) if is_private(name):
                yield name
            case ast.ClassDef():
                bases = list(filter(None, (library_class(base, imported) for base in node.bases)))
                for name in filter(is_private, defined_in(node)):
                    if any(hasattr(base, name) for base in bases):
                        yield name


def test_only_the_patches_use_a_librarys_internals():
    inherited = {name for tree in sources().values() for name in defined_in(tree)}
    assert {
        (path, name)
        for path, tree in sources().items()
        if not path.startswith(PATCHES)
        for name in internals_used(tree, inherited)
    } == EXCEPTIONS


@pytest.mark.parametrize(
    "source",
    [
        "import logging; logging._srcfile = None",
        "connection._thread.daemon = True",
        "getattr(scripts, '_upgrade_revs')",
        "from litestar import _multipart",
        "from litestar._parsers import parse_query_string",
        "from mcp.shared import inbound",
        "import aiosqlite\nclass Ours(aiosqlite.Connection):\n def _execute(self): ...",
    ],
)
def test_each_way_into_a_library_is_noticed(source):
    assert list(internals_used(ast.parse(source)))


def test_every_imported_library_is_declared():
    assert not {
        (path, module)
        for path, tree in sources().items()
        for module in libraries(tree)
        # PyStemmer is not installed on a Python that it has no wheel for.
        if module != "Stemmer" and not distributions_of(module) & declared().keys()
    }


def test_no_patched_library_can_be_installed_in_its_next_minor_version():
    patches = [tree for path, tree in sources().items() if path.startswith(PATCHES)]
    modules = {"authlib"}.union(*map(libraries, patches)) - {"anyio"}  # Only its public Event.
    for name in set().union(*map(distributions_of, modules)) & declared().keys():
        bounds = {each.operator: Version(each.version) for each in declared()[name].specifier}
        assert bounds.get("<") == Version(f"{bounds['>='].major}.{bounds['>='].minor + 1}"), name
