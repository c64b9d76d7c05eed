import pytest

from gateway.web.app.merging import merge


@pytest.mark.parametrize(
    ("opened", "typed", "latest", "changes", "clashes"),
    [
        ({"x": "a"}, {"x": "a"}, {"x": "theirs"}, {}, {}),
        ({"x": "a"}, {"x": "mine"}, {"x": "a"}, {"x": "mine"}, {}),
        ({"x": "a"}, {"x": "same"}, {"x": "same"}, {}, {}),
        ({"x": "a"}, {"x": "mine"}, {"x": "theirs"}, {"x": "mine"}, {"x": "theirs"}),
        ({"x": "a"}, {"x": "mine"}, {}, {"x": "mine"}, {"x": ""}),
        ({"x": "a"}, {}, {"x": "a"}, {}, {}),
        (None, {"x": "a"}, {"x": "theirs"}, {"x": "a"}, {"x": "theirs"}),
    ],
)
def test_a_field_clashes_only_where_both_changed_it(opened, typed, latest, changes, clashes):
    merged = merge(opened, typed, latest)
    assert (merged.changes, merged.clashes) == (changes, clashes)
