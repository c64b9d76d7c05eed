"""Which language a text is in, as far as stemming needs to know, and each language's stems."""

import re
import sys
import threading
import unicodedata
from collections import Counter, defaultdict
from functools import cache, lru_cache
from importlib.metadata import version

from center.search import english
from center.search.function_words import BY_LANGUAGE

if sys.version_info >= (3, 15):  # PyStemmer has no wheel there. This is Snowball in Python.
    from snowballstemmer import stemmer as _new_stemmer

    _STEMMER = "snowballstemmer"
else:
    from Stemmer import Stemmer

    _STEMMER = "PyStemmer"

    def _new_stemmer(language: str) -> Stemmer:
        return Stemmer(language, 0)


ENGLISH = "english"
COMPOUNDING = ("german", "dutch", "swedish", "danish", "norwegian", "finnish", "estonian")
"""These write a compound as one word, whose last part says what it is."""

_SAMPLE = 600
_LETTERS = re.compile(r"[^\W\d_]+")
_GERMAN_LETTERS = re.compile("[äöüß]")
_STEMMERS_OF_SCRIPT = {
    "ARABIC": ("arabic", "persian"),
    "ARMENIAN": ("armenian",),
    "CYRILLIC": ("russian",),
    "DEVANAGARI": ("hindi", "nepali"),
    "GREEK": ("greek",),
    "HEBREW": ("yiddish",),
    "TAMIL": ("tamil",),
}
# The article, and the prepositions and conjunctions that are written onto the next word.
_ATTACHED = re.compile("^(?:[وف]?(?:[بك]?ال|لل)|[ושמ]?[הבלמכ]|[וש])(?=..)")
# Snowball leaves the vowel that Russian puts into some forms: кошек, but кошки.
_FLEETING_VOWEL = re.compile("(?<=[а-я]{2}[бвгджзклмнпрстфхцчшщ])[ео](?=[кц]$)")
_LANGUAGES_OF = defaultdict[str, list[str]](list)
for _language, _words in {ENGLISH: english.STOP_WORDS, **BY_LANGUAGE}.items():
    for _word in _words:
        _LANGUAGES_OF[_word].append(_language)
_FOREIGN = _LANGUAGES_OF.keys() - english.STOP_WORDS
_stemmers = threading.local()  # One cannot be shared between threads.


def latin_languages(text: str) -> list[str]:
    """Those with the most function words in the text's start. English wins a tie, unless it has
    only words of a letter or two to show, which many languages share.
    """
    words = _LETTERS.findall(text[:_SAMPLE].lower())
    if _FOREIGN.isdisjoint(words):
        if not english.STOP_WORDS.isdisjoint(words):
            return [ENGLISH]
        return ["german"] if _GERMAN_LETTERS.search(text, 0, _SAMPLE) else []
    known = [word for word in set(words) if word in _LANGUAGES_OF]
    votes = Counter(language for word in known for language in _LANGUAGES_OF[word])
    if not any(len(word) > 2 and word in english.STOP_WORDS for word in known):
        del votes[ENGLISH]
    most = max(votes.values())
    return [ENGLISH] if votes[ENGLISH] == most else sorted(k for k in votes if votes[k] == most)


@cache
def stemmer_version() -> str:
    """Another may give other stems."""
    return version(_STEMMER)


def snowball(language: str, word: str) -> str:
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, _new_stemmer(language))
    return str(getattr(_stemmers, language).stemWord(word))


def stems(word: str, latin: tuple[str, ...]) -> dict[str, None]:
    """A word's stems, each as `language:stem`. `latin` are the languages to try for that script."""
    word = word.lower()
    languages = _STEMMERS_OF_SCRIPT.get(_script(word[0]), latin)
    forms = (word, _ATTACHED.sub("", word))
    found = [f"{each}:{snowball(each, form)}" for each in languages for form in forms]
    return dict.fromkeys(_FLEETING_VOWEL.sub("", stem) for stem in found)


@lru_cache(4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def language_of(text: str) -> str:
    """A language in Latin letters, or else the name of the script that most of the text is in."""
    sample = text[:_SAMPLE]
    if not sample.isascii():
        # By bytes, since one Chinese character says as much as several letters.
        sizes = Counter[str]()
        for word in _LETTERS.findall(sample):
            sizes[_script(word[-1])] += len(word.encode())
        if (script := max(sizes, key=sizes.__getitem__, default="LATIN")) != "LATIN":
            return "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script
    return (latin_languages(sample) or [ENGLISH])[0]
