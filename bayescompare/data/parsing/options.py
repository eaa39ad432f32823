"""What a user can say about a file when it cannot speak for itself."""

from dataclasses import dataclass

from bayescompare.support.arguments import require_option
from bayescompare.support.errors import InputError

DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True)
class FileOptions:
    """Each is described in `read_table`."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        require_option("decimal", self.decimal, (".", ",", None))
        require_option("dates", self.dates, (*DATE_ORDERS, None))
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(f"The separator must be one ASCII character, such as ';', not {mark!r}.")


class UnclearCellError(InputError):
    """A cell cannot be read without guessing."""

    def __init__(self, row: object, column: object, value: object, problem: str) -> None:
        super().__init__(f"Row {row}, column {str(column)!r}: {str(value)[:60]!r} {problem}")
