"""Text for streams that cannot carry every character, such as a cp1252 file on Windows."""

import re
import sys
import unicodedata

_SYMBOLS = {
    "±": "+/-",
    "×": "x",
    "·": "*",
    "−": "-",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "…": "...",
    "─": "-",
    "²": "^2",
    "ᵀ": "'",
    "∞": "inf",
    **{subscript: f"_{unicodedata.normalize('NFKC', subscript)}" for subscript in "₀₁₂ᵢⱼₖ"},
}
# A Greek letter is notation only where it is no part of a word, such as a column's name.
_SUM = re.compile(r"Σ(?![^\W\da-z_]) ?")
_LONE_LETTER = re.compile(r"(?<![^\W\d_])[α-ω](?![^\W\d_])")


def notation_in(encoding: str, text: str) -> str:
    """Write out the mathematical symbols that `encoding` lacks. Words, in any script, stay as they are."""
    lacking = {
        ord(symbol): words for symbol, words in _SYMBOLS.items() if not symbol.encode(encoding, "ignore")
    }
    text = _SUM.sub("sum ", text.translate(lacking))
    return _LONE_LETTER.sub(lambda letter: _name(letter[0]), text)


def for_stdout(text: str) -> str:
    """The text in characters that standard output's encoding has."""
    if _is_printable(text):
        return text
    from anyascii import anyascii

    return "".join(
        letter if _is_printable(letter) else anyascii(letter) for letter in notation_in("ascii", text)
    )


def _name(letter: str) -> str:
    return "lambda" if letter == "λ" else unicodedata.name(letter).split()[-1].lower()  # Unicode has "lamda"


def _is_printable(text: str) -> bool:
    try:
        text.encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return False
    return True
