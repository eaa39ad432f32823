"""Parsing of written numbers: decimal commas, thousands separators, currency signs and units."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescompare.data.conventions import CLOCK, PERCENT
from bayescompare.support.arrays import Array

_CURRENCY = "$€£¥₹"
CURRENCIES = tuple(_CURRENCY)
_FORMATTED = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<before>[{_CURRENCY}]?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][+-]?\d+)?)"
    rf"(?P<after> ?(?:[%{_CURRENCY}]|[\pL°][\pL/]{{0,7}})|)(?P<close>[)-]?)$"
)
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_CLOCK = r"^(?P<hours>-?\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
_UNINFORMATIVE = re.compile(r"[+-]?([1-9]\d{0,2}[.,]\d{3}|\d{1,3})")  # 950 and 1.234 fit either decimal mark
_BARE = re.compile(r"[\d.,eE+-]+")
_MOST_PADDED_CODES = 250


@dataclass(frozen=True)
class Numbers:
    values: Array  # NaN where a text is not a number
    note: str = ""
    decimal: str | None = None  # None if the texts do not show it
    unit: str = ""


def _pattern(decimal: str) -> str:
    """Digits with this decimal mark, ungrouped or grouped in the Western or the Indian way."""
    group = f"[{',' if decimal == '.' else '.'}' ]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"^[+-]?(?:{whole})(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?$"


def matches(texts: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def decimal_evidence(texts: pa.Array) -> dict[str | None, Array]:
    """Masks of the texts that are valid only with a decimal ".", only with ",", and (key None) either way."""
    point, comma = matches(texts, _pattern(".")), matches(texts, _pattern(","))
    digit = matches(texts, r"\d")
    return {".": point & ~comma & digit, ",": comma & ~point & digit, None: matches(texts, _AMBIGUOUS)}


def decimal_votes(texts: pa.Array) -> tuple[int, int]:
    """How many texts are numbers only with a decimal point, and how many only with a comma."""
    evidence = decimal_evidence(texts)
    return int(evidence["."].sum()), int(evidence[","].sum())


def agreed_decimal(texts: pa.Array) -> str | None:
    """The decimal mark that nearly all of the texts that show one have."""
    point, comma = decimal_votes(texts)
    return "." if point > 10 * comma else "," if comma > 10 * point else None


def has_leading_zeros(cells: pa.ChunkedArray) -> bool:
    """A quick test of whether any of these whole numbers may be a code."""
    long = pc.greater(pc.binary_length(cells), pa.scalar(2, pa.int64()))
    if pc.any(pc.starts_with(cells, " ")).as_py():
        cells = pc.ascii_ltrim_whitespace(cells)
    return bool(pc.any(pc.and_(long, pc.starts_with(cells, "0"))).as_py())


def are_codes(texts: pa.Array, counts: Array) -> bool:
    """Whether leading zeros show that distinct `texts`, such as 042 and 0042, are codes.

    Numbers are padded with zeros too, but to two digits, as months are, or all to one width.
    """
    padded = matches(texts, r"^0\d\d+$")
    if not padded.any() or matches(texts, r"^[-+]\d|\d[.,]\d").any():
        return False
    widths = np.asarray(pc.utf8_length(texts))
    widths_differ = widths[padded].max() > widths[matches(texts, r"^\d+$")].min()
    widths_differ &= padded.sum() > 1  # one may be a slip
    return bool(widths_differ or len(texts) <= min(max(10, counts.sum() / 2), _MOST_PADDED_CODES))


def plain_numbers(cells: pa.ChunkedArray, decimal: str | None) -> Numbers | None:
    """The fast path for a column of bare numbers whose first rows determine the decimal mark, or None."""
    head = [cell.strip() for cell in cells[:30].to_pylist() if cell]
    informative = next((cell for cell in head if not _UNINFORMATIVE.fullmatch(cell)), "")
    if informative and not _BARE.fullmatch(informative):
        return None  # checked first, because a cast that fails is slow
    commas = decimal == "," or (decimal is None and "," in informative)
    points = "." in informative or bool(pc.any(pc.match_substring(cells, ".")).as_py())
    if points and (commas or not (decimal or informative)):
        return None
    cells = pc.replace_substring(cells, ",", ".") if commas else cells
    try:
        values = pc.ascii_trim_whitespace(cells).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return Numbers(values, decimal="." if points else "," if "," in informative else None)


def read_numbers(
    texts: pa.Array,
    counts: Array,
    decimal: str | None,
    choose_decimal: Callable[[str, bool], str],
    unit: str | None = None,
) -> Numbers:
    """Parse distinct `texts`, each of which occurs in `counts` rows.

    If all are ambiguous, like 1.234, `choose_decimal(example, mixed)` gives the decimal mark. `mixed` says
    that three-digit numbers occur among many such texts, which suggests a thousands separator. If the `unit`
    is known, a text may omit it.
    """
    texts = _ascii_digits(texts)
    if not matches(texts, r"^\W*\d").any():
        return Numbers(np.full(len(texts), np.nan))
    if unit is None and matches(texts, _CLOCK).mean() > 0.5:
        return Numbers(_hours(texts), "times read as hours", unit=CLOCK)
    part, readable = _parts(texts)
    digits = part["digits"]
    if unit is None:
        unit, has_unit = _unit(part["unit"], part["after"], counts * readable)
    else:
        has_unit = np.asarray(pc.is_in(part["unit"], pa.array([unit, ""], part["unit"].type)))
    readable &= has_unit

    decimal = decimal or _decimal_mark(digits.filter(readable), choose_decimal)
    readable &= matches(digits, _pattern(decimal))
    digits = digits.filter(readable)
    bare = pc.replace_substring_regex(digits, rf"[^\d{decimal}eE+-]", "")
    values = np.full(len(texts), np.nan)
    values[readable] = np.asarray(pc.replace_substring(bare, ",", ".").cast(pa.float64()))
    values[matches(part["sign"], "-") | matches(part["inner_sign"], "-") | matches(part["close"], ".")] *= -1
    values[matches(texts, r"(?i)^[+-]?(inf|infinity|∞)$")] = np.inf
    if unit == CLOCK:
        values = np.where(readable, values, _hours(texts))

    notes = ["percentages read as fractions" if unit == PERCENT else f"in {unit}" if unit else ""]
    if decimal == "." and matches(digits, ",").any():
        notes.append("commas read as thousands marks")
    if matches(digits, r"^0\d\d+$").any():
        notes.append("leading zeros dropped (--categorical keeps them)")
    shown = decimal if matches(digits, "[.,]").any() else None
    return Numbers(values / 100 if unit == PERCENT else values, "; ".join(filter(None, notes)), shown, unit)


def split_numbers(texts: pa.Array) -> tuple[pa.Array, Array]:
    """Each text's digits, and its unit: empty for a bare number, and None for a text that is no number."""
    texts = _ascii_digits(texts)
    part, readable = _parts(texts)
    units = np.where(readable, np.asarray(part["unit"], dtype=object), np.array(None))
    units[matches(texts, _CLOCK)] = CLOCK
    return part["digits"], units


def _parts(texts: pa.Array) -> tuple[dict[str, pa.Array], Array]:
    """The groups of `_FORMATTED` and the unit, and which texts have the form of a number."""
    parts = pc.extract_regex(texts, _FORMATTED)
    part = {field.name: pc.struct_field(parts, field.name).fill_null("") for field in parts.type}
    units = pc.binary_join_element_wise(part["before"], part["after"], pa.scalar("", part["after"].type))
    part["unit"] = pc.utf8_trim(units, " ")
    return part, np.asarray(parts.is_valid()) & (
        matches(part["open"], r"\(") == matches(part["close"], r"\)")
    )


def _hours(texts: pa.Array) -> Array:
    parts = pc.extract_regex(texts, _CLOCK).flatten()
    hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts)
    return np.copysign(np.abs(hours) + minutes / 60 + seconds / 3600, hours)


def _ascii_digits(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        signs = str.maketrans("−–’", "--'")
        texts = pa.array([unicodedata.normalize("NFKC", t).translate(signs) for t in texts.to_pylist()])
    # Spreadsheets protect leading zeros by writing '007 or ="007".
    return pc.replace_substring_regex(texts, r"""^(?:'(.*)|="(.*)")$""", r"\1\2")


def _unit(units: pa.Array, after: pa.Array, counts: Array) -> tuple[str, Array]:
    """The column's unit, and which texts are in it."""
    coded = units.dictionary_encode()
    codes, names = np.asarray(coded.indices), coded.dictionary.to_pylist()
    totals = np.bincount(codes, counts)
    used = [name for name, total in zip(names, totals, strict=True) if total and name]
    if len(used) == 1 and used[0] in _CURRENCY:  # often written on some rows only
        return used[0], np.ones(len(codes), bool)
    best = int(totals.argmax())
    unit, rows = names[best], codes == best
    if unit.isalpha() and rows.sum() <= 10 and not matches(after, "^ ")[rows].all():
        return "", matches(units, "^$")  # 2A and 3A are labels
    return unit, rows


def _decimal_mark(digits: pa.Array, choose_decimal: Callable[[str, bool], str]) -> str:
    point, comma = decimal_votes(digits)
    if point or comma:
        return "." if point >= comma else ","
    unclear = matches(digits, _AMBIGUOUS)
    if not unclear.any():
        return "."
    mixed = unclear.sum() >= 20 and matches(digits, r"^[1-9]\d\d$").any()
    return choose_decimal(digits[int(unclear.argmax())].as_py(), bool(mixed))
