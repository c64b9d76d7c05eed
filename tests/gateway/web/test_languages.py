"""Pages speak the browser's language, and tell the time in its zone."""

import html
import re
from string import Formatter

import pytest
from jinja2 import Environment, nodes

from gateway.web.language import ENGLISH, LANGUAGES
from scripts.catalogues import TEMPLATES, catalogue_of, messages_in_source
from tests.support.visitors import ESCAPED, HOSTILE

CHINESE = {"accept-language": "zh-CN,zh;q=0.9,en;q=0.8"}
TRANSLATED = sorted(LANGUAGES.keys() - {ENGLISH})
SAME_IN_EVERY_LANGUAGE = {"Memories", "SHA-256"}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def parameters(template):
    return {part[1:] for part in Formatter().parse(template) if part[1] is not None}


@pytest.mark.parametrize("language", TRANSLATED)
def test_no_message_is_missing_from_a_catalogue(language):
    """Run `make catalogues`, and translate what it adds."""
    done = {each.id for each in catalogue_of(language) if each.id and all(forms(each.string))}
    assert done == {each.id for each in messages_in_source() if each.id}


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_translation_has_the_parameters_of_its_message(language):
    faults = [
        message.id
        for message in catalogue_of(language)
        for form in forms(message.string)
        if message.id and (message.fuzzy or parameters(form) != parameters(forms(message.id)[-1]))
    ]
    assert faults == []


def untranslated_words(source):
    """The words that a template shows as they are: in its text, or in an attribute that is read."""
    parts = Environment().parse(source).find_all(nodes.TemplateData)
    markup = re.sub(r"(?s)<(code|pre|kbd)\b.*?</\1>", "", " ".join(part.data for part in parts))
    said = re.findall(r'\b(?:aria-label|placeholder|title|alt)="([^"]*)"', markup)
    text = html.unescape(" ".join([re.sub(r'<(?:"[^"]*"|[^>"])*>', " ", markup), *said]))
    return set(re.findall(r"[A-Za-z][\w-]*[A-Za-z\d]", text)) - SAME_IN_EVERY_LANGUAGE


def test_no_template_has_words_of_its_own():
    assert untranslated_words('<a title="Go on">{{ _("Yes") }} now</a>') == {"Go", "on", "now"}
    found = {path.name: untranslated_words(path.read_text()) for path in TEMPLATES}
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    ("accepted", "language"),
    [
        ("zh-CN,zh;q=0.9", "zh-Hans"),
        ("fr, ZH-tw;q=0.8, en;q=0.5", "zh-Hans"),
        ("en-GB,zh;q=0.5", "en"),
        ("fr", "en"),
        (",;-", "en"),
    ],
)
async def test_the_browser_chooses_the_language(shared_site, accepted, language):
    http = shared_site.new_browser().http
    page = await http.get("/sign-in", headers={"accept-language": accepted})
    assert f'<html lang="{language}">' in page.text
    assert ("登录" in page.text) == (language != ENGLISH)


async def test_the_switch_outranks_the_browser_and_comes_back_to_the_page(join):
    visitor = await join()
    page = await visitor.get("/app/?q=green+tea")
    for language, label in (("zh-Hans", "简体中文"), ("en", "English")):
        link = re.search(f'href="([^"]*)"[^>]*>{label}<', page.text)[1]
        page = await visitor.get(html.unescape(link))
        assert f'<html lang="{language}">' in page.text
        assert page.url.params["q"] == "green tea"
    assert '<html lang="en">' in (await visitor.browser.http.get("/app/", headers=CHINESE)).text


@pytest.mark.parametrize(
    "elsewhere", ["//other.test", "/\\other.test", "https://other.test", "/\t/x"]
)
async def test_the_switch_stays_on_this_site(shared_site, elsewhere):
    asked = {"to": "en", "next": elsewhere}
    reply = await shared_site.new_browser().http.get(
        "/language", params=asked, follow_redirects=False
    )
    assert reply.headers["location"] == "/"


async def test_an_error_is_translated_for_a_person_and_not_for_a_program(join):
    visitor = await join()
    http = visitor.browser.http
    page = await http.get("/app/memories/missing", headers=CHINESE)
    assert re.search(r'role="alert">[^<]*[一-鿿]', page.text)
    bearer = {"authorization": f"Bearer {visitor.token}"}
    reply = await http.get("/v1/memories/missing", headers=CHINESE | bearer)
    assert reply.status_code == 404
    assert reply.text.isascii()


async def test_a_parameter_stays_text_in_a_translated_message(join):
    visitor = await join()
    await visitor.note()
    page = await visitor.browser.http.get("/app/", params={"q": HOSTILE}, headers=CHINESE)
    assert ESCAPED in page.text
    assert "<img src=x" not in page.text


@pytest.mark.parametrize(
    ("zone", "offset"),
    [
        ("Asia/Shanghai", "+08:00"),
        ("Asia/Calcutta", "+05:30"),
        ("../etc", "+00:00"),
        ("Asia", "+00:00"),
    ],
)
async def test_a_time_is_in_the_browsers_zone(join, zone, offset):
    visitor = await join()
    await visitor.note()
    visitor.browser.http.cookies.set("memories_zone", zone)
    assert re.search(r'<time datetime="([^"]*)"', (await visitor.get("/app/")).text)[1].endswith(
        offset
    )
