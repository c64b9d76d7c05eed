"""Every message that a person may see has a key to translate, and is in plain words."""

import ast
import pickle
from pathlib import Path
from string import Formatter
from typing import Annotated, Literal

import msgspec
import pytest
from msgspec import Meta

from center import wire
from center.errors import Invalid, LimitReached, Malformed, NotFound
from center.validation import PATTERNS_IN_WORDS
from center.vault.content import Id

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def nodes():
    packages = ("center", "gateway", "mcp_tools", "oauth", "seed")
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    return [
        (path.relative_to(ROOT), node)
        for path in paths
        if path != ROOT / "center/messages.py"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call | ast.ClassDef | ast.Assign)
    ]


def name_of(node):
    return ast.unparse(node).rpartition(".")[2]


def keyed_kinds(nodes):
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    kinds = {"KeyedError", "Phrase"}
    while more := {c.name for c in classes if kinds & set(map(name_of, c.bases))} - kinds:
        kinds |= more
    return kinds - {"RateLimited"} | {"type(error)"}  # RateLimited brings its own key.


def marked_constants(nodes):
    for _, node in nodes:
        match node:
            case ast.Assign(
                [ast.Name(name)], ast.Call(ast.Name("message_key"), [ast.Constant(key)])
            ):
                yield name, key


def keys_of(node, constants):
    match node:
        case ast.Constant(str(key)):
            return [key]
        case ast.Name(name):
            return [constants.get(name)]
        case ast.IfExp():
            return keys_of(node.body, constants) + keys_of(node.orelse, constants)
    return [None]


def test_every_error_has_a_constant_key_and_exactly_its_parameters(nodes):
    kinds, constants = keyed_kinds(nodes), dict(marked_constants(nodes))
    calls = [
        (path, node)
        for path, node in nodes
        if isinstance(node, ast.Call) and node.args and name_of(node.func) in kinds
    ]
    faults = []
    for path, call in calls:
        if any(keyword.arg is None for keyword in call.keywords):
            continue  # It rebuilds an error that crossed from another process, key and all.
        given = {keyword.arg for keyword in call.keywords} - {"retry_after"}
        for key in keys_of(call.args[0], constants):
            if key is None or {part[1] for part in Formatter().parse(key)} - {None} != given:
                faults.append(f"{path}:{call.lineno}")
    assert len(calls) > 400
    assert faults == []


def test_every_pattern_has_words(nodes):
    patterns = {
        ast.literal_eval(keyword.value)
        for _, node in nodes
        if isinstance(node, ast.Call) and name_of(node.func) == "Meta"
        for keyword in node.keywords
        if keyword.arg == "pattern"
    }
    assert patterns == PATTERNS_IN_WORDS.keys()


def test_an_error_keeps_its_key_apart_from_its_parameters():
    error = pickle.loads(pickle.dumps(NotFound("No vault {name}.", name="{a.b}")))
    assert str(error) == "No vault {a.b}."
    assert (error.key, error.parameters) == ("No vault {name}.", {"name": "{a.b}"})


def test_a_message_without_parameters_is_only_text():
    assert str(Invalid("{not} a {template")) == "{not} a {template"
    assert Invalid().args == ()
    assert LimitReached(message="Wait.", retry_after=5).args == ("Wait.",)


class Step(msgspec.Struct, forbid_unknown_fields=True):
    title: Annotated[str, Meta(max_length=3)]


class Form(msgspec.Struct):
    id: Id = "a"
    steps: Annotated[list[Step], Meta(max_length=2)] = []
    limit: Annotated[int, Meta(ge=1)] | None = None
    kind: Literal["note"] = "note"
    values: dict[Id, str | float] = {}


@pytest.mark.parametrize(
    ("given", "kind", "message"),
    [
        ([], Malformed, "The value must be an object."),
        ({"id": "a\nb"}, Invalid, "`id` must be one line of text, without control characters."),
        ({"limit": 0}, Invalid, "`limit` must be at least 1."),
        ({"limit": "a"}, Malformed, "`limit` must be a whole number."),
        ({"kind": "{x}"}, Invalid, "`kind` cannot be '{x}'."),
        ({"steps": [1]}, Malformed, "Item 1 of `steps` must be an object."),
        ({"steps": [{}]}, Malformed, "`title` of item 1 of `steps` is required."),
        ({"steps": [{"a": 1}]}, Malformed, "`a` of item 1 of `steps` is an unknown field."),
        ({"steps": [{"title": "a"}] * 3}, Invalid, "`steps` has at most 2 items."),
        (
            {"steps": [{"title": "long"}]},
            Invalid,
            "`title` of item 1 of `steps` is at most 3 characters.",
        ),
        ({"values": {"a": []}}, Malformed, "A value of `values` must be a number or text."),
        (
            {"values": {"\n": 1}},
            Invalid,
            "Each name in `values` must be one line of text, without control characters.",
        ),
    ],
)
def test_a_bad_value_is_refused_in_plain_words(given, kind, message):
    with pytest.raises(kind) as refused:
        wire.decode(msgspec.json.encode(given), Form)
    assert str(refused.value) == message
