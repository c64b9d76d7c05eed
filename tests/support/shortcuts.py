"""Does once in a test process what would otherwise be repeated for every site and store.

The programs that tests/e2e and tests/interop start take none of these shortcuts.
"""

import gc
from types import FunctionType

import pytest
from jinja2 import Environment
from litestar import Router
from litestar.utils.signature import ParsedSignature


def pytest_configure():
    gc.set_threshold(20_000, 20, 50)  # As the server does.


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every imported module and every test.


@pytest.fixture(scope="session", autouse=True)
def _routers_not_copied():
    """Litestar copies a router at each level of nesting, which is half the cost of an app.

    The copy only matters to a router that is registered twice, so that is refused here.
    """

    def itself(router, _memo):
        assert router.owner is None, "this router is registered twice, and needs a real copy"
        return router

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Router, "__deepcopy__", itself, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _signatures_parsed_once():
    """Each app makes its handlers anew, from the same code and with the same annotations."""
    parse_anew, parsed = ParsedSignature.from_fn, {}

    def parse_once(function, namespace):
        if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
            return parse_anew(function, namespace)
        hints = tuple(function.__annotations__.values())  # Kept, so that their ids stay theirs.
        key = function.__code__, *map(id, hints)
        if key not in parsed:
            parsed[key] = parse_anew(function, namespace), hints
        return parsed[key][0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ParsedSignature, "from_fn", staticmethod(parse_once))
        yield


@pytest.fixture(scope="session", autouse=True)
def _templates_compiled_once():
    compile_anew, compiled = Environment.compile, {}

    def compile_once(environment, source, name=None, filename=None, *arguments, **options):
        if filename is None or arguments or options:
            return compile_anew(environment, source, name, filename, *arguments, **options)
        key = source, name, filename, environment.autoescape, frozenset(environment.filters)
        if key not in compiled:
            compiled[key] = compile_anew(environment, source, name, filename)
        return compiled[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Environment, "compile", compile_once)
        yield
