"""Normalisation of labels and column names, so that different spellings of one can be matched."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bayescompare.support.errors import InputError, listing

# Matched exactly: "Na", "Nan", "None" and "-" are all real labels somewhere.
MISSING_MARKS = (
    *("", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null"),
    *("\\N", "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    *("#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!"),
    "#GETTING_DATA",
)
POSSIBLE_LABEL = "NA"  # may mean North America or Namibia, so a note says when it is read as missing
FLAGS = dict.fromkeys(("false", "f", "no", "n"), 0) | dict.fromkeys(("true", "t", "yes", "y"), 1)
_SPACES = r"[\x00-\x20\x7f-\xa0\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{3000}]+"


def tidy(texts: pa.Array) -> pa.Array:
    """Texts with accents composed, invisible characters removed and spaces made single."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)
        texts = pc.replace_substring_regex(texts, r"[\x{200b}\x{200e}\x{200f}\x{feff}]", "")
    return pc.utf8_trim(pc.replace_substring_regex(texts, _SPACES, " "), " ")


def label_key(label: str) -> str:
    """A key shared by labels that differ only in letter case, letter width or a final full stop."""
    if len(label) == 2 and label[0].lower() == label[1].lower():
        return label  # AA, Aa and aa are three genotypes
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def name_key(name: str) -> str:
    """A key shared by `Body Mass`, `body_mass` and `bodyMass`."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> list[str]:
    """The words of a column's name: `PassengerId` gives "passenger" and "id"."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def find_names(wanted: Iterable[object], names: Sequence[str], use: str) -> list[str]:
    """The columns that match the `wanted` names. Raises an error that suggests the nearest names."""
    exact = set(names)
    by_key: dict[str, list[str]] = {}
    for name in names:
        by_key.setdefault(name_key(name), []).append(name)
    found = []
    for name in map(str, wanted):
        matches = [name] if name in exact else by_key.get(name_key(name), [])
        if len(matches) != 1:
            near = [n for key in difflib.get_close_matches(name_key(name), by_key) for n in by_key[key]]
            hint = f"Did you mean {listing(near)}?" if near else f"The columns are {listing(names, 20)}."
            raise InputError(f"There is no column {name!r} {use}. {hint}")
        found.append(matches[0])
    return found


def split_names(listed: Iterable[object], names: Sequence[str]) -> list[str]:
    """Names from items such as "a,b", unless the comma is part of a column's name."""
    keys = {name_key(name) for name in names}
    texts = map(str, listed)
    return [
        part.strip()
        for text in texts
        for part in ([text] if name_key(text) in keys else text.split(","))
        if part
    ]


def distinct_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names with repeats numbered, as in `age (2)`, and the names that were repeated."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        number, free = 1, name
        while seen[name] > 1 and free in taken:
            number += 1
            free = f"{name} ({number})"
        taken.add(free)
        result.append(free)
    return result, [name for name, count in seen.items() if count > 1]
