"""Front matter, tags, Logseq and Notion, as people really write and export them."""

from datetime import UTC, datetime

import pytest
from babel.dates import format_date, format_time

from center.errors import Invalid
from center.markdown import tags_and_links
from center.transfer.sources.front_matter import split_all
from center.transfer.sources.written_dates import written_time
from tests.support.exports import HOME, MARCH_1, MARCH_2, PNG, by_title, links_in, read, zipped

AFTERNOON = MARCH_1 + 15 * 3600 + 15 * 60
LANGUAGES = "en en_GB ko ja zh zh_Hant de fr es es_MX pt it nl da nb sv fi th vi id ar he"
GRAPH = {
    "journals/2024_03_01.md": "- Sowed [[herbs/dill]] #[[raised bed]]\n\t- and [it]([[Why?]])",
    "pages/herbs___dill.md": "alias:: [[Anethum, wild]], dilly\ntags:: [[pot herbs]], #green\n"
    "soil:: sandy\n\n- Since [[Mar 1st, 2024]]",
    "pages/Why%3F.md": "- private:: true\n- Because",
}
STACKED = (
    "---\ntitle: N\ntags: a\n---\n\n---\ntitle: Loom\ntags: [b]\ncreated: 2024-03-01\n---\nTea"
)
PAGE = "# P\n\nErstellt: 1. März 2024 15:15\nSchlagwörter: a, b\nStand: offen\n\nHinweis: Tee"


def note(text, name="Note.md"):
    (record,) = read(zipped({name: text}), "a.zip").records.values()
    return record


def test_a_second_block_is_front_matter_too():
    record = note(STACKED)
    assert (record.title, record.tags, record.created_at) == ("Loom", ("a", "b"), MARCH_1)
    assert record.body.startswith("Tea")


def test_prose_between_rules_is_no_second_block():
    assert note("---\ntags: a\n---\n---\nA verse\n---\nTea").body == "---\nA verse\n---\nTea"


@pytest.mark.parametrize("above", ["", "---\na: b\n---\n\n", "---\na: b\n---\n\ufeff"])
@pytest.mark.parametrize(
    "line",
    [
        "private:true",
        "PRIVATE : Y",
        "private:\xa0ja",
        "'private': \"True\" # yes",
        "private\uff1atrue",
        "private = true",
        "private:\n  - true",
        "private: [true]",
        "metadata:\n  private: true",
        "is_private: 1",
        "visibility: private",
        "private: true\nprivate: false",
    ],
)
def test_private_holds_however_it_is_spelled(above, line):
    assert note(f"{above}---\n{line}\n---\nTea").private
    assert note(f"{above}---\n{line}\nTea").private


@pytest.mark.parametrize("value", ["false", " No ", '"false"', "", "null", "0 # open", "[]"])
def test_private_that_says_no_hides_nothing(value):
    assert not note(f"---\nprivate: {value}\nby: Ann\n---\nTea").private


@pytest.mark.parametrize("null", ["null", "~", "NULL", "", "[null]"])
def test_a_null_is_no_value(null):
    keys = ("title", "type", "tags", "aliases", "created", "by")
    record = note("---\n" + "".join(f"{key}: {null}\n" for key in keys) + "---\nTea")
    assert (record.title, record.category, record.tags, record.aliases) == ("Note", "", (), ())
    assert record.body == "Tea"


def test_a_quoted_null_is_a_word():
    assert note('---\ntitle: "Null"\n---\nTea').title == "Null"


@pytest.mark.parametrize("bad", ["by: a: b", "by: {{me}}", "by: [a", "by: @me", 'by: "a', "oops"])
def test_one_bad_line_costs_no_other(bad):
    reading = read(f"---\ntitle: A: B\n{bad}\ntags:\n\t- t\ndate: 2024-03-01\n---\nTea", "N.md")
    record = by_title(reading)["A: B"]
    assert (record.tags, record.created_at) == (("t",), MARCH_1)
    assert bad in record.body and "line by line" in reading.warnings[0].why


def test_nested_metadata_counts_and_other_properties_follow_the_text():
    record = note("---\nname: n\nMetadata:\n  Type: user\n  modified: 2024-03-02\n---\nTea")
    assert (record.category, record.updated_at) == ("user", MARCH_2)
    assert record.body == "Tea\n\n---\nname: n"


@pytest.mark.parametrize(
    "tag", ["தமிழ்", "น้ำชา", "🌱/seeds", "👩🏽‍🔬", "❤️", "می‌روم", "b2b", "cafe", "2024/q1", "a_b"]
)
def test_a_tag_is_whole_in_any_script(tag):
    for text in ("#{}.", "A\xa0#{}, b", "**#{}**", "> - #{}。", "| a |\n|-|\n| #{} |"):
        assert note(text.format(tag)).tags == (tag,)


@pytest.mark.parametrize(
    "text",
    [
        "~~~\n#if [[B]]\n~~~",
        "A\n\n    #if [[B]]",
        "``a ` #if [[B]]``",
        "<b title='a #if'>b</b>",
        "<style>\n\n #nav { }\n</style>",
        "In #1a2b3c, #FFF or #0f0, color: #fade",
        "See #8/#9, #10-12",
        r"\#if \[[B]]",
        "https://example.com/#if [a #if](https://example.com)",
    ],
)
def test_what_only_looks_like_a_tag_or_a_link_is_none(text):
    reading = read(zipped({"A.md": text, "B.md": "b"}), "a.zip")
    assert (by_title(reading)["A"].tags, links_in(reading)) == ((), {})


def test_tags_and_links_are_found_deep_in_an_outline_and_late_in_a_long_note():
    outline = "".join("\t" * depth + "- a\n" for depth in range(20)) + "\t" * 20 + "- #deep"
    text = f"{outline}\n\n{'word ' * 20_000}#late [b][ref]\n\n[ref]: B.md"
    reading = read(zipped({"A.md": text, "B.md": "b"}), "a.zip")
    assert (by_title(reading)["A"].tags, links_in(reading)) == (("deep", "late"), {"A": ["B"]})


def test_a_logseq_graph_keeps_its_days_names_properties_and_links():
    reading = read(zipped(GRAPH), "a.zip")
    found = by_title(reading)
    day, dill = found["2024_03_01"], found["herbs/dill"]
    assert (day.created_at, day.tags, found["Why?"].private) == (MARCH_1, ("raised bed",), True)
    assert (dill.aliases, dill.tags) == (("Anethum, wild", "dilly"), ("pot herbs", "green"))
    assert dill.body == "- Since [[Mar 1st, 2024]]\n\n---\nsoil: sandy"
    assert links_in(reading) == {"2024_03_01": ["herbs/dill", "Why?"], "herbs/dill": ["2024_03_01"]}


@pytest.mark.parametrize(
    "lines",
    [
        "생성 일시: 2024년 3월 1일 오후 3:15\n태그: a, b",
        "作成日時: 2024年3月1日 15:15\nタグ: a, b",
        "创建时间: 2024年3月1日 下午3:15\n标签: a, b",
        "建立時間: 2024年3月1日 晚上11:15 (GMT+8)\n標籤: a, b",
        "Datum: 1. März 2024 15:15 → 3. März 2024 9:00\nTags: a, b",
        "Date de création: 1er mars 2024 15:15\nÉtiquettes: a, b",
        "Fecha: 1 de marzo de 2024 3:15 p. m.\nEtiquetas: a, b",
        "Date: March 1, 2024 3:15 PM → 4:00 PM\nTags: a, b",
    ],
)
def test_notions_dates_and_tags_are_read_in_its_languages(lines):
    record = note(f"# P\n\n{lines}\n\nTea", f"P {HOME}.md")
    assert (record.created_at, record.tags) == (AFTERNOON, ("a", "b"))
    assert record.body.startswith("Tea") and ("→" in record.body) == ("→" in lines)


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_every_month_and_half_of_the_day_is_read(language):
    for month in range(1, 13):
        moment = datetime(2024, month, 12, month * 2 - 2, 5, tzinfo=UTC)
        day, time = (
            format_date(moment, "long", language),
            format_time(moment, "short", UTC, language),
        )
        assert written_time(f"{day} {time}") == moment.timestamp(), (day, time)


@pytest.mark.parametrize("text", ["01.02.2024", "März 2024", "30. Februar 2024", "not 1 May 2024"])
def test_a_doubtful_date_is_not_guessed(text):
    assert written_time(text) is None


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace(": ", ":\xa0").replace("---\n", "---\xa0\n", 2),
        lambda text: text.replace("tags", "TAGS").replace("Erstellt", "ERSTELLT"),
    ],
)
def test_resaving_changes_nothing(resave):
    for name, text in (GRAPH | {"N.md": STACKED, f"P {HOME}.md": PAGE}).items():
        first, again = note(text, name), note(resave(text), name)
        for field in ("title", "tags", "aliases", "created_at", "private"):
            assert getattr(again, field) == getattr(first, field)
        assert again.body.lower().split() == first.body.lower().split()


def test_notions_attachments_keep_their_keys_outside_a_pages_folder():
    files = {f"P {HOME}.md": "# P\n\n![](map.png)", "map.png": PNG, "P 1a2b-3c4d/map.png": b"2"}
    first, second = (
        read(zipped({f"Export-{n}/{name}": data for name, data in files.items()}), f"{n}.zip")
        for n in "12"
    )
    assert len(first.records) == 3 and first.records.keys() == second.records.keys()


def test_notions_html_export_is_told_to_export_as_markdown():
    files = {f"P {HOME}.html": "<html>P</html>", f"Tasks {HOME}.csv": "Name\nPack"}
    for source in ((zipped(files), "a.zip"), ("<html>P</html>", f"P {HOME}.HTML")):
        with pytest.raises(Invalid, match="export again as Markdown"):
            read(*source)


def test_a_lone_page_of_bullets_that_says_it_is_private_is_no_open_list():
    (record,) = read("- private:: true\n- Tea", "Page.md").records.values()
    assert record.private


@pytest.mark.parametrize(
    "date",
    [
        "March 1, 2024 7:15 AM (PST)",
        "March 1, 2024 11:15 AM EDT",
        "1. März 2024 16:15 (MEZ)",
        "2024年3月2日 0:15 (JST)",
        "March 1, 2024 10:15 AM (EST) → 11:00 AM",
        "March 1, 2024 10:15 AM → 11:00 AM (EST)",
        "March 1, 2024 4:15 PM → 5:00 PM (GMT+1)",
        "March 1, 2024 3:15 PM (IST)",  # India, Ireland or Israel, so it counts as no zone.
    ],
)
def test_a_zones_name_does_not_cost_the_date(date):
    record = note(f"# P\n\nCreated: {date}\n\nTea", f"P {HOME}.md")
    assert record.created_at == AFTERNOON
    assert date in record.body or "IST" not in date


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("2024_03_01.md", "- Sowed dill", "markdown"),
        ("herbs___dill.md", "- Sandy soil", "markdown"),
        ("dill.md", "- tags:: herbs\n- Sandy soil", "markdown"),
        ("memories.md", "- Likes tea\n- Uses std::vector", "list"),
    ],
)
def test_a_lone_logseq_page_is_a_note(name, text, format):
    assert read(text, name).format == format


def test_a_sentence_with_a_colon_between_rules_is_no_second_block():
    rest = "---\nOne more thing: bring tea\n---\nThe end"
    assert split_all(f"---\ntitle: Tea\n---\n{rest}") == (["title: Tea\n"], rest)


def test_a_formula_has_no_tags():
    assert tags_and_links("$$ #rows $$ cost $$ #cheap")[0] == ["cheap"]
