"""A table written in any of the ways that people write them reads as the clean one does."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.data.parsing import formats

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::bayescompare.support.errors.DataNote"),
]
ROWS = 40


def truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "amount": rng.normal(2000, 3000, ROWS).round(2),
            "units": rng.integers(500, 90000, ROWS).astype(float),
            "city": pd.Categorical(rng.choice(["Besançon", "New York, NY", "Zürich"], ROWS).tolist()),
            "day": (np.datetime64("2024-01-01", "us") + rng.integers(0, 300, ROWS).astype("m8[D]")),
        }
    )
    X.loc[3, "amount"], X.loc[5, "city"] = np.nan, np.nan
    return X, pd.Series(rng.choice(["no", "yes"], ROWS).tolist(), name="churn")


def cells(number="{:.2f}".format, whole="{:.0f}".format, date="%Y-%m-%d", missing_mark=""):
    X, y = truth()
    rows = [[*X.columns, y.name]]
    for (amount, units, city, day), label in zip(X.itertuples(index=False), y, strict=True):
        amount, city = (
            (missing_mark if pd.isna(amount) else number(amount)),
            (missing_mark if pd.isna(city) else city),
        )
        rows.append([amount, whole(units), city, day.strftime(date), label])
    return rows


def text(rows=None, separator=",", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **{"lineterminator": "\n", **dialect}).writerows(rows or cells())
    return stream.getvalue()


def edited(row, column, value, rows=None):
    rows = rows or cells()
    rows[row][column] = value(rows[row][column]) if callable(value) else value
    return rows


def inserted(position, *extra):
    rows = cells()
    return [*rows[:position], *extra, *rows[position:]]


def marks(decimal, thousands):
    swap = str.maketrans({".": decimal, ",": thousands})
    return cells(lambda v: f"{v:,.2f}".translate(swap), lambda v: f"{v:,.0f}".translate(swap))


@pytest.fixture
def read(tmp_path):
    def read(content, target="churn", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bc.read_table(path, target, **options)

    return read


def assert_is_truth(X, y):
    pd.testing.assert_frame_equal(X, truth()[0], check_exact=True)
    pd.testing.assert_series_equal(y, truth()[1])


SAME = {
    "clean": text(),
    **{f"separator {mark!r}": text(separator=mark) for mark in ";\t| "},
    **{name: text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "gzip": gzip.compress(text().encode()),
    "windows lines": text(lineterminator="\r\n"),
    "old mac lines": text(lineterminator="\r"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(marks(",", ""), ";"),
    "quoted decimal commas": text(marks(",", "")),
    "thousands commas": text(marks(".", ",")),
    "thousands points": text(marks(",", "."), ";"),
    "thousands spaces": text(marks(",", "\xa0"), "\t"),
    "thousands apostrophes": text(marks(".", "’"), ";"),
    "accounting": text(cells(lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}")),
    "euros": text(cells(lambda v: f"{v:.2f} €".replace("-", "−"))),
    "unit": text(cells(whole="{:.0f} kg".format)),
    "exponent": text(cells(whole="{:.6e}".format)),
    "title": text(inserted(0, ["Churn; by city, 2024"], [])),
    "padded title": text(inserted(0, ["churn", "", "", "", ""], ["Exported", "today", "", "", ""])),
    "separator line": "sep=;\n" + text(separator=";"),
    "empty rows": text(inserted(9, [], ["", "", "", "", ""], ["  "])) + "\n\n",
    "ruled header": text(inserted(1, ["---"] * 5)),
    "footer": text() + "\nSource: our own records\n",
    "padded footer": text() + "Source: our own records,,,,\n",
    "spaces": text([[f" {cell}\xa0" for cell in row] for row in cells()]),
    "space after separator": text(separator="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "trailing separator": text().replace("\n", ",\n"),
    "trailing separator in rows only": text([cells()[0], *([*row, ""] for row in cells()[1:])]),
    "trailing separator in the header only": text([[*cells()[0], ""], *cells()[1:]]),
    "row names from R": text([cells()[0], *([n, *row] for n, row in enumerate(cells()[1:], 1))], "\t"),
    "index from pandas": text([[n - 1 if n else "", *row] for n, row in enumerate(cells())]),
    "letter case": text(edited(2, 4, str.upper, edited(1, 2, str.lower))),
    **{
        f"missing {mark}": text(cells(missing_mark=mark)) for mark in ("NA", "?", " ?", "n/a", "#N/A", "NULL")
    },
    "dash among numbers": text(edited(4, 0, "-")),
    **{
        f"dates {form}": text(cells(date=form))
        for form in (
            *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"),
            *("%Y-%m-%dT02:00:00+02:00", "%m/%d/%Y 12:00 AM", "%A, %d %B %Y"),
        )
    },
}


@pytest.mark.parametrize("form", SAME)
def test_reads_as_the_clean_file(read, form):
    assert_is_truth(*read(SAME[form]))


REFUSED = {
    "word": (text(edited(7, 1, "about 5")), r"Row 8, column 'units': 'about 5' is not a number"),
    "word under a title": ("Title\n\n" + text(edited(7, 1, "many")), "Row 10, column 'units'"),
    "word after odd lines": (text(edited(9, 1, "many", inserted(2, [], [" "]))), "Row 10, column 'units'"),
    "frequent word": (text(cells(whole=lambda v: "none known" if v > 4e4 else v)), "column 'units'"),
    "other unit": (text(edited(7, 1, "5 lb", cells(whole="{:.0f} kg".format))), "Row 8, column 'units'"),
    "two decimal marks": (text(edited(7, 0, "12,5")), "Row 8, column 'amount'"),
    "impossible date": (text(edited(7, 3, "2024-02-30")), "Row 8, column 'day'.* not a date"),
    "units row": (text(inserted(1, ["EUR", "pieces", "", "", "yes/no"])), "Row 2, column 'amount'.*units"),
    "repeated header": (text(inserted(20, cells()[0])), "Row 21, column 'amount'"),
    "totals": (text([*cells(), ["1", "2", "TOTAL:", "", ""]]), "Row 42, column 'city'.*totals"),
    "bare totals": (
        text([*cells(), [*truth()[0].iloc[:, :2].sum().round(2), "", "", "no"]]),
        "Row 42, column 'amount'.*totals",
    ),
    "infinity": (text(edited(7, 0, "-inf")), "Row 8, column 'amount': '-inf' is infinite"),
    "short row": (text(inserted(7, ["1", "2"])), "row 8 has 2 cells where the table has 5"),
    "long row": (text(inserted(7, list("123456"))), "row 8 has 6 cells"),
    "cut off": (text() + "12.5", "row 42 has 1 cell "),
    "open quotation": ('x,churn\n1,no\n2,yes\n3,"no\n4,yes\n', "row 4 opens a quotation"),
    "header only": (text(cells()[:1]), "no rows"),
    "empty": ("", "empty"),
    "blank": ("\n \n", "empty"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not text"),
    "damaged workbook": (b"PK\x03\x04 and no more", "damaged"),
    "damaged parquet": (truth()[0].to_parquet()[:-20], "damaged Parquet file"),
    "no header": ("1,2,0\n3,4,1\n5,6,1\n", "no header"),
    "misspelt target": (text(edited(0, 4, "churned")), "Did you mean 'churned'"),
    "two targets": (text(edited(0, 1, "churn")), "More than one column is called 'churn'"),
    "one class": ("x,churn\n1,no\n2,No\n5,\n", "'no' in every row"),
    "only the target": ("churn\nno\nyes\nno\n", "No column is left"),
    "day or month": ("d,churn\n01/02/2024,no\n03/04/2024,no\n05/04/2024,yes\n", "Row 2.*--dates day-first"),
    "decimal or thousands": ("x;churn\n950;no\n1.234;no\n2.500;yes\n", "Row 3.*'1.234'.*--decimal"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refuses_in_one_line_that_says_where(read, form):
    content, message = REFUSED[form]
    with pytest.raises(bc.InputError, match=message) as error:
        read(content)
    assert "\n" not in str(error.value)


def test_options_settle_what_is_unclear(read):
    thousands, dates = REFUSED["decimal or thousands"][0], REFUSED["day or month"][0]
    assert read(thousands, decimal=",")[0].x.tolist() == [950, 1234, 2500]
    assert read(thousands, decimal=".")[0].x.tolist() == [950, 1.234, 2.5]
    assert read(dates, dates="day-first")[0].d.dt.month.tolist() == [2, 4, 4]
    assert read(dates, dates="month-first")[0].d.dt.month.tolist() == [1, 3, 5]
    assert_is_truth(*read(text(cells(missing_mark="-999")), missing="-999"))
    assert_is_truth(*read(text(separator="~"), separator="~"))
    assert_is_truth(*read(text().encode("mac_roman"), encoding="mac_roman"))
    assert "units" not in read(REFUSED["word"][0], drop="units")[0]
    assert read(SAME["letter case"], keep_case=True)[1].nunique() == 3


def test_thousands_far_below_small_numbers_are_not_decimals(read):
    rows = [f"{n % 900};0,5;{n % 2}" for n in range(500)]
    X, _ = read("\n".join(["x;z;churn", *rows, "1.234;1,5;1"]))
    assert X.x.iloc[-1] == 1234


def test_numbers_survive_to_the_last_bit(read):
    rng = np.random.default_rng(1)
    values = rng.normal(size=300) * 10.0 ** rng.integers(-12, 12, 300)
    for mark in ".,":
        rows = [[repr(value).replace(".", mark), n % 2] for n, value in enumerate(values.tolist())]
        assert np.array_equal(read(text([["x", "churn"], *rows], ";"))[0].x, values)


def test_a_time_is_its_hours(read):
    np.testing.assert_array_equal(
        read("x,churn\n9:30,no\n-,no\n10:00:36,yes\n0:15,no\n")[0].x, [9.5, np.nan, 10.01, 0.25]
    )


def test_the_target_named_among_the_columns(read):
    content = "x,z,churn\n1,2,0.5\n5,3,1.5\n2,2,2.5\n7,9,0.5\n"
    table = bc.prepare_table(*read(content, features="x,churn", categorical="churn"))
    assert (list(table.X), table.task) == (["x"], "classification")
    with pytest.raises(ValueError, match="is the target"):
        read(content, drop="churn")


def test_a_percentage_is_its_fraction(read):
    assert read("x,churn\n12.5%,no\n50%,no\n100 %,yes\n")[0].x.tolist() == [0.125, 0.5, 1]


@pytest.mark.parametrize(
    "labels",
    [
        ["+", "-"],
        ["None", "Some"],
        ["K", "Na"],
        ["AA", "Aa", "aa"],
        ["0-2", "10-14", "3-5"],
        ["1st", "2nd", "3rd"],
        ["2A", "3A"],
        ["0", "1", "2", "3+"],
        ["1.2.10", "1.3.11"],
        ["2011-12", "2012-13"],
        ["mar", "may"],
    ],
)
def test_labels_stay_labels(read, labels):
    X, _ = read(text([["x", "churn"], *([label, n % 2] for n, label in enumerate(labels * 10))]))
    assert X.x.tolist() == labels * 10


def test_only_a_missing_target_drops_a_row(read):
    with pytest.warns(bc.DataNote, match=r"Dropped 1 row with no 'churn' \(row 3\)"):
        X, y = read("x,z,churn\n1,a,no\n2,b,?\n,,yes\n4,b,no\n")
    np.testing.assert_array_equal(X.x, [1, np.nan, 4])
    assert y.tolist() == ["no", "yes", "no"]


def test_repeated_names_keep_both_columns(read):
    X, _ = read(text(edited(0, 1, "amount")))
    assert X["amount (2)"].tolist() == truth()[0].units.tolist()


def test_names_match_in_any_case_and_may_hold_commas(read):
    X, y = read(text(edited(0, 0, "Sum, EUR")), "CHURN", drop=["sum, eur", "City,day"])
    assert (list(X), y.name) == (["units"], "churn")


def test_workbooks_and_parquet(tmp_path):
    X, y = truth()
    whole = X.assign(churn=y)
    whole.to_parquet(tmp_path / "table.parquet")
    assert_is_truth(*bc.read_table(tmp_path / "table.parquet", "churn"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["this"], "book": ["!"]}).to_excel(book, sheet_name="Notes")
        whole.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1, na_rep="n/a")
        pd.DataFrame({"x": [950, 1.234, "NA"], "churn": [1, 0, 1]}).to_excel(
            book, sheet_name="Few", index=False
        )
    assert_is_truth(*bc.read_table(tmp_path / "book.xlsx", "churn"))
    np.testing.assert_array_equal(
        bc.read_table(tmp_path / "book.xlsx", "churn", sheet="Few")[0].x, [950, 1.234, np.nan]
    )
    with pytest.raises(ValueError, match="no sheet 'Dta', only 'Notes', 'Data'"):
        bc.read_table(tmp_path / "book.xlsx", "churn", sheet="Dta")


def test_absent_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="No such file"):
        bc.read_table(tmp_path / "absent.csv", "y")
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 1000)
    for content in (SAME["clean"], SAME["gzip"]):
        with pytest.raises(bc.TooLargeError, match="sample of its rows"):
            read(content)


@pytest.mark.parametrize("label", ["no", "yes", "maybe"])
def test_a_label_given_as_the_target_does_not_make_its_row_the_header(tmp_path, label):
    rows = cells()
    rows[30][-1] = "maybe"
    (tmp_path / "table.csv").write_text(text(rows), encoding="utf-8")
    with pytest.raises(ValueError, match=f"no column '{label}'"):
        bc.read_table(tmp_path / "table.csv", label)


def test_the_target_finds_a_header_under_a_title_as_wide_as_the_table(tmp_path):
    rows = [["Source", "sales", "exported", "by", "hand"], *cells()]
    (tmp_path / "table.csv").write_text(text(rows), encoding="utf-8")
    X, y = bc.read_table(tmp_path / "table.csv", "churn")
    assert list(X) == ["amount", "units", "city", "day"] and len(y) == ROWS


def test_a_number_given_as_the_target_does_not_make_its_row_the_header(tmp_path):
    (tmp_path / "table.csv").write_text("id,size,y\n1,5,1\n2,7,0\n3,6,1\n4,9,0\n")
    with pytest.raises(ValueError, match="no column '1'"):
        bc.read_table(tmp_path / "table.csv", "1")
