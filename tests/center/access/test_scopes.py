import pytest

from center.access.scopes import Role, Scope
from center.errors import Invalid

TABLE = [
    ("read", "r RO Read", "read", "reader"),
    ("write", "w W", "write", "editor"),
    ("read_write", "rw read+write READ-WRITE", "read write read_write", "editor"),
    (
        "read_write_delete",
        "rwd read+write+delete",
        "read write read_write read_write_delete",
        "admin",
    ),
    ("allow_all", "all * Allow-All", " ".join(Scope), "owner"),
]


@pytest.mark.parametrize(("name", "aliases", "contains", "role"), TABLE)
def test_a_scope_is_a_set_of_rights_with_aliases_and_a_default_role(name, aliases, contains, role):
    scope = Scope.parse(name)
    assert {Scope.parse(alias) for alias in aliases.split()} == {name}
    assert [other for other in Scope if scope.covers(other)] == contains.split()
    assert scope.default_role == role


def test_an_omitted_scope_is_read_and_legacy_write_alone_is_read_write():
    assert Scope.parse(None) == "read"
    assert Scope.parse(None, legacy_write=True) == "read_write"
    assert Scope.parse("r", legacy_write=True) == "read"


def test_a_role_caps_the_scope():
    assert [role.cap for role in Role] == ["read", "read_write", "read_write_delete", "allow_all"]


@pytest.mark.parametrize("text", ["", "root", "read,write"])
@pytest.mark.parametrize("kind", [Scope, Role])
def test_an_unknown_name_is_refused(kind, text):
    with pytest.raises(Invalid, match="one of"):
        kind.parse(text)
