"""The multilingual vocabulary for parsing headings and cells, loaded from the .ini files in this directory."""

import configparser
import re
import unicodedata
from functools import cache
from pathlib import Path

# Chinese characters, as a range for patterns.
HAN_RANGE = "\u4e00-\u9fff"
# Arabic forms of Persian letters, the zero-width non-joiner, and dashes used as a minus sign.
_EQUIVALENT_CHARACTERS = str.maketrans({"ي": "ی", "ك": "ک", "\u200c": " ", "\u2212": "-", "\u2013": "-"})


def normalise_text(text: str) -> str:
    """Return `text` with full-width letters, subscripts and similar variants replaced by their standard forms."""
    return unicodedata.normalize("NFKC", text).translate(_EQUIVALENT_CHARACTERS)


def to_match_key(text: str) -> str:
    """Return only the letters and digits of `text`, in lower case and without accents.

    >>> to_match_key("N° Échantillon")
    'nechantillon'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", normalise_text(text).casefold()))


@cache
def get_section(section_name: str) -> dict[str, list[str]]:
    """Return the spellings of each key of a section, merged across all languages and not normalised."""
    merged: dict[str, list[str]] = {}
    for language in _load_languages():
        for key, text in language.items(section_name) if language.has_section(section_name) else ():
            merged.setdefault(key, []).extend(word.strip() for word in text.split(",") if word.strip())
    return merged


@cache
def get_words(section_name: str, *keys: str) -> frozenset[str]:
    """Return the match keys of all spellings of `keys` in a section."""
    return frozenset(to_match_key(word) for key in keys for word in get_section(section_name)[key])


def create_word_pattern(section_name: str, *keys: str) -> str:
    """Return a pattern that matches any spelling of `keys` in the output of `to_match_key`."""
    return f"(?:{'|'.join(sorted(get_words(section_name, *keys), key=lambda word: (-len(word), word)))})"


def split_match_keys(text: str) -> set[str]:
    """Return the match keys of `text` and of each of its words, for comparison with `get_words`."""
    return {to_match_key(text), *map(to_match_key, re.split(r"[\W_]+", normalise_text(text)))} - {""}


@cache
def _load_languages() -> list[configparser.ConfigParser]:
    languages = []
    for path in sorted(Path(__file__).parent.glob("*.ini")):
        language = configparser.ConfigParser(interpolation=None, delimiters="=")
        language.optionxform = str  # type: ignore[assignment,method-assign]
        language.read(path, encoding="utf-8")
        languages.append(language)
    return languages
