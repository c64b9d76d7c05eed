"""What a text links to, and which asset each name means."""

import pytest

from center.links.names import Entry, Names
from center.markdown import linked_names
from center.vault.content import Content


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[[Tea]] [[Tea|green]] [[ Tea#Kinds ]] [[Cup#^a1]]", ("Tea", "Cup")),
        (
            "![[pot.png|200]] ![](a/cup%20one.png) [x](<../My Tea.md#top>)",
            ("pot.png", "a/cup one.png", "../My Tea.md"),
        ),
        ("[[100% 茶: a?b]] [[50%20]]", ("100% 茶: a?b", "50%20")),
        ("| a |\n|---|\n| [[Tea\\|green]] |", ("Tea",)),
        ("- [ ] [[Tea]]\n\n> [cup][1]\n\n[1]: Cup.md", ("Tea", "Cup.md")),
        ("`[[a]]`\n\n    [[b]]\n\n~~~\n[[c]]\n~~~\n\\[[d]] [[]] [[ ]] [[#Kinds]]", ()),
        ("[[1]](https://a.test) [b](//a.test) [c](javascript:x) ![](data:image/png,x)", ()),
    ],
)
def test_a_text_links_to_what_its_links_name(text, names):
    assert linked_names(text) == names


def vault_of(**contents):
    names = Names()
    for asset, content in contents.items():
        names.add(Entry.of(asset, content))
    return names


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("tea", "beside"),
        ("../Tea.md", "top"),
        ("/Tea", "top"),
        ("c/Tea", "deep"),
        ("elsewhere/Tea", None),
        ("Cha", "deep"),
        ("Cafe\u0301", "typed"),
        ("Drinks/Café.md", "typed"),
        ("claude", None),
    ],
)
def test_a_name_means_a_path_then_a_title_then_an_alias(name, found):
    names = vault_of(
        top=Content("Tea", source="Tea.md"),
        beside=Content("Renamed", source="a/Tea.md"),
        deep=Content("Tea", source="b/c/Tea.md", aliases=("Cha", "Café")),
        typed=Content("Café", source="claude"),
    )
    entry = names.find(name, Entry.of("origin", Content(source="a/Origin.md")), lambda _: True)
    assert (entry and entry.id) == found


def test_of_namesakes_the_linked_one_wins_then_the_one_in_the_same_project():
    names = vault_of(a=Content("Plan", project="a"), b=Content("Plan", project="b"))

    def found(**origin):
        return names.find("Plan", Entry.of("origin", Content(**origin)), lambda _: True).id

    assert (found(project="a"), found(project="b"), found(project="b", links=("a",))) == tuple(
        "aba"
    )
