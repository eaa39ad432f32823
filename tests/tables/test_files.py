"""Files and frames that are easy to misread."""

import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from reference import reference_path

import bayescompare as bc

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::bayescompare.support.errors.DataNote"),
]
Y = [0, 1, 1, 0]


@pytest.fixture
def read(tmp_path):
    def read(content, target="y", **options):
        path = tmp_path / "table"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bc.read_table(path, target, **options)

    return read


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def column(cells):
    return "x;y\n" + "".join(f"{cell};{row % 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("mark", [-999, -999.0, "-999", ["-999.0"], np.int64(-999)])
def test_a_numeric_mark_matches_by_value_in_every_format(read, mark):
    frame = pd.DataFrame({"x": [1.5, -999, 2.5, 4, 5], "c": [*"ab", "-999", *"ab"], "y": [*Y, -999]})
    excel = io.BytesIO()
    frame.to_excel(excel, index=False)
    texts = [frame.to_csv(index=False, **form) for form in ({}, {"sep": ";", "decimal": ","})]
    parquet = [each.to_parquet() for each in (frame, frame.astype({"c": "category"}))]
    for content in (*texts, *parquet, excel.getvalue()):
        X, y = read(content, missing=mark)
        np.testing.assert_array_equal(X.x, [1.5, np.nan, 2.5, 4])
        assert (X.c.isna().tolist(), y.tolist()) == ([False, False, True, False], Y)


def test_marks_in_single_precision_among_dates_and_among_percentages(read):
    days = np.array(["2024-01-01", "9999-12-31", "2024-01-05", "2024-02-01"], "datetime64[us]")
    frame = pd.DataFrame({"x": np.float32([4, -99.9, 2, 3]), "day": days, "p": ["5%", "1", "100%", "7%"]})
    X, _ = read(frame.assign(y=[*"abba"]).to_parquet(), missing=[-99.9, "9999-12-31", 1])
    assert X.isna().sum(axis=1).tolist() == [0, 3, 0, 0]


def test_a_mark_that_matches_nothing_is_pointed_out(read):
    with pytest.warns(bc.DataNote, match="No cell in use matches --missing '-99';"):
        read(column([1, -999, 3, "?"]), missing=[-99, -999, "?"])


def test_merged_cells_give_their_value_to_each_row(read):
    sites = ["north", "south", "east"] * 2
    rows = [[sites[n // 5] if n % 5 == 0 else None, n * 1.5, n % 2] for n in range(30)]
    merged = [f"A{3 + n}:A{7 + n}" for n in range(0, 30, 5)]
    X, _ = read(
        workbook([["A title"], ["site", "x", "y"], *rows, ["Our own data"]], "A1:C1", "A33:C33", *merged)
    )
    assert (list(X), X.site.tolist()) == (["site", "x"], np.repeat(sites, 5).tolist())


BODY = [[30, 120, 80, 0], [41, 135, 85, 1], [35, 150, 95, 1], [52, 110, 70, 0]]


@pytest.mark.parametrize("title", [[], [["Clinic"]]])
@pytest.mark.parametrize(
    ("upper", "lower", "merged"),
    [
        (["age", "BP", None, "y"], [None, "high", "low", None], ["A{0}:A{1}", "B{0}:C{0}", "D{0}:D{1}"]),
        (["age", "BP", None, "y"], [None, "high", "low", None], ["B{0}:C{0}"]),
        ([None, "BP", None, None], ["age", "high", "low", "y"], ["B{0}:C{0}"]),
    ],
)
def test_a_header_of_two_rows_gives_names_from_both(read, title, upper, lower, merged):
    merged = [cells.format(len(title) + 1, len(title) + 2) for cells in merged] + ["A1:D1"] * len(title)
    book = workbook([*title, upper, lower, *BODY], *merged)
    X, y = read(book)
    assert (list(X), X.assign(y=y).to_numpy().tolist()) == (["age", "BP high", "BP low"], BODY)
    assert read(book, "BP low")[1].tolist() == [80, 85, 95, 70]


def test_a_header_in_which_every_name_is_in_a_group(read):
    book = workbook([["Before", None, "After", None], ["age", "high", "low", "y"], *BODY], "A1:B1", "C1:D1")
    assert list(read(book, "After y")[0]) == ["Before age", "Before high", "After low"]
    assert list(read(book, "y")[0]) == ["age", "high", "low"]


def test_a_name_over_two_columns_takes_no_row_of_data(read):
    X, y = read(workbook([["age", "BP", None, "y"], *BODY], "B1:C1"))
    assert (list(X), y.tolist()) == (["age", "BP", "BP (2)"], Y)


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = workbook([["old", "a", "b", "y"], *BODY])
    book.active.title, book.active.sheet_state = "Old", "hidden"
    book.active = book.create_sheet("New")
    for row in [["new", "a", "b", "y"], *BODY]:
        book.active.append(row)
    with pytest.warns(bc.DataNote, match="Skipped the hidden 'Old'"):
        assert "new" in read(book)[0]
    assert "old" in read(book, sheet="Old")[0]


def test_durations_past_a_day_are_hours_and_errors_are_missing(read):
    hours, cells = [9.5, 30.25, 1200, 24], [1.5, "#SPILL!", "#CALC!", 2.5]
    rows = [[datetime.timedelta(hours=h), cell, y] for h, cell, y in zip(hours, cells, Y, strict=True)]
    X, _ = read(workbook([["time", "x", "y"], *rows]))
    np.testing.assert_array_equal(X.T, [hours, [1.5, np.nan, np.nan, 2.5]])
    np.testing.assert_array_equal(read(column(cells))[0].x, X.x)


def test_a_number_in_a_workbook_is_itself_under_either_decimal_mark(read):
    X, _ = read(workbook([["x", "y"], [1.234, 0], ["2,5", 1], [12.5, 1], [7, 0]]), decimal=",")
    assert X.x.tolist() == [1.234, 2.5, 12.5, 7]


@pytest.mark.parametrize("codes", [["042", "0042", "4019", "0389"], ["02134", "10001"], ["001", "1", "2"]])
def test_codes_with_leading_zeros_are_labels(read, codes):
    assert read(column(codes * 5))[0].x.tolist() == codes * 5


@pytest.mark.parametrize(
    "cells", [["01", "9", "12"] * 5, [f"{n * n:06}" for n in range(40)], ["007", "1.5"] * 2]
)
def test_numbers_padded_with_zeros_are_numbers(read, cells):
    assert read(column(cells))[0].x.tolist() == list(map(float, cells))


def test_na_can_be_kept_as_a_label(read):
    regions = ["EU", "NA", "AS", "SA"] * 3
    content = "region,x,z\n" + "".join(
        f"{r},{'NA' if n == 2 else n * n},{n % 5}\n" for n, r in enumerate(regions)
    )
    for target in ("region", "z"):
        with pytest.warns(bc.DataNote, match="--not-missing NA"):
            read(content, target)
    X, y = read(content, "region", not_missing="NA")
    assert (y.tolist(), X.x.isna().sum()) == (regions, 1)
    assert bc.prepare_table(X.head(8), y.head(8)).y.tolist() == regions[:8]


@pytest.mark.parametrize("texts", [['"Hi" she said', "b"], ['"open', "b", 'shut"'], ['"never shut', "b"]])
def test_quotation_marks_that_enclose_no_cell_are_text(read, texts):
    texts = [*texts, "c", "d", "e", "f"]
    content = "y\tx\n" + "".join(f"{n % 2}\t{text}\n" for n, text in enumerate(texts))
    assert read(content, features="x")[0].x.tolist() == texts


def test_quoted_cells_may_hold_line_breaks_but_a_stray_mark_joins_no_rows(read):
    for mark in ",\t":
        X, _ = read('y,x\n0,"a\nb"\n1,c\n0,"c"\n1,c\n'.replace(",", mark))
        assert X.x.tolist() == ["a b", "c", "c", "c"]
    with pytest.raises(bc.InputError, match="row 3 opens a quotation"):
        read('y,x\n0,"a\nb"\n1,"5 inch\n0,c\n1,"7 inch\n0,c\n')


def test_every_text_message_is_a_row():
    assert len(bc.read_table(reference_path("text/sms.tsv"), "label", features="message")[1]) == 5574


def test_text_may_start_and_end_as_parquet_does(read):
    assert list(read("PAR1,y,gene\n1.5,0,F2\n2.5,1,F2\n0.5,1,PAR1")[0]) == ["PAR1", "gene"]


def test_damage_anywhere_in_a_file_is_bad_input_or_harmless(read):
    frame, rng, excel = (
        pd.DataFrame({"x": [1.5, 2, 3, 7], "c": [*"abab"], "y": Y}),
        np.random.default_rng(0),
        io.BytesIO(),
    )
    frame.to_excel(excel, index=False)
    for whole in (frame.to_parquet(), excel.getvalue(), gzip.compress(frame.to_csv().encode())):
        refused = 0
        for at in rng.integers(4, len(whole), 60):
            try:
                read(whole[:at] + rng.bytes(3) + whole[at + 3 :])
            except bc.InputError:
                refused += 1
        assert refused >= 10


@pytest.mark.parametrize("encoding", ["klingon", "hex", "utf-32"])
def test_an_encoding_that_cannot_be_used(read, encoding):
    with pytest.raises(bc.InputError, match=encoding):
        read(column(Y), encoding=encoding)


COUNT = np.arange(54)
SPANS = {
    "months": pd.period_range("2020-01", periods=54, freq="M"),
    "quarters": pd.period_range("2020Q1", periods=54, freq="Q"),
    "durations": pd.Series([datetime.timedelta(hours=7 * int(n)) for n in COUNT], dtype=object),
    "times": [datetime.time(n // 4, n % 4 * 15) for n in COUNT],
}


@pytest.mark.parametrize("kind", SPANS)
def test_periods_and_durations_are_numbers(kind):
    X = pd.DataFrame({"x": SPANS[kind]})
    for table in (X, bc.prepare_table(X, COUNT).X):
        model = bc.LinearRegression(bc.Flat()).fit(table, COUNT)
        assert len(model.coef_) == 1
        np.testing.assert_allclose(model.predict(X), COUNT, atol=0.1)


def test_a_target_of_intervals(read):
    X = pd.DataFrame({"x": COUNT + np.random.default_rng(0).normal(0, 9, 54)})
    y = pd.cut(pd.Series(COUNT, name="y"), [-1, 9, 30, 60])
    table = bc.prepare_table(X, y)
    assert bc.LogisticRegression().fit(table.X, table.y).classes_.tolist() == y.cat.categories.tolist()
    assert bc.compare(X, y, {"naive": bc.NaiveBayes()}, studies=False, draws=400).best == "naive"
    assert read(X.assign(y=y).to_csv(index=False))[1].tolist() == y.astype(str).tolist()
    assert read(X.assign(y=y.astype(y.cat.categories.dtype)).to_parquet())[1].nunique() == 3


@pytest.mark.parametrize(
    "arguments", [([0, 1], [[1]]), ([[0], [1]], [[-1]]), ([[0], [1]], [[1]], [1]), ([[0], [1]], [[1]], "ab")]
)
def test_classes_that_cannot_be_simulated_are_bad_input(arguments):
    with pytest.raises(bc.InputError):
        bc.Simulation.gaussian_classes(*arguments)


def test_a_lazy_frame():
    frame = pl.LazyFrame({"x": COUNT**2.0, "c": ["a", "b"] * 27, "y": 2.0 * COUNT**2})
    table = bc.prepare_table(frame.drop("y"), frame.select("y"))
    model = bc.LinearRegression(bc.Gaussian(sd=1e3)).fit(frame.drop("y"), table.y)
    np.testing.assert_allclose(model.predict(frame), 2 * COUNT**2, atol=0.1)


@pytest.mark.parametrize(
    ("X", "y", "weights"),
    [
        ([[1, 2], [3], [4, 5]], [1, 2, 3], None),
        ({"a": [1, 2, 4], "b": [1]}, [1, 2, 3], None),
        ([[1], [3], [4]], [[1], [2, 3], 4], None),
        ([[1], [3], [4]], [1, 2, 3], ["a", "b", "c"]),
    ],
)
def test_what_is_no_array_is_bad_input(X, y, weights):
    with pytest.raises(bc.InputError):
        bc.LinearRegression().fit(X, y, weights)
    if weights is None:
        with pytest.raises(bc.InputError):
            bc.prepare_table(X, y)


@pytest.mark.parametrize("cells", [['"big', "a", 'small"', "b"], ["a", '"', '"', "b"]])
def test_two_stray_quotation_marks_do_not_join_rows(read, cells):
    with pytest.raises(bc.InputError, match=r"row [23] opens a quotation mark"):
        read("s,x,y\n" + "".join(f"{s},{n / 2},{n % 2}\n" for n, s in enumerate(cells * 3)))


@pytest.mark.parametrize("mark", ",\t")
def test_a_last_cell_of_two_lines_is_one_cell(read, mark):
    text = 'x,y,s\n1.5,0,a\n2,1,"on two\nlines of text"\n4,1,a\n3,0,b\n'.replace(",", mark)
    assert "lines of text" in read(text, categorical="s")[0].s[1]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1.5", "2.25", "3", "0.5"], {"decimal": ","}),
        (["03/25/2024", "04/30/2024"] * 2, {"dates": "day-first"}),
    ],
)
def test_an_option_that_contradicts_the_file_is_refused(read, cells, options):
    with pytest.raises(bc.InputError, match=r"Row 2, .* contradicts --d"):
        read(column(cells), **options)


def test_a_remark_merged_into_the_target_is_no_class(read):
    rows = [[n / 2, "uv"[n % 2], "pq"[n % 3 == 0]] for n in range(12)]
    assert set(read(workbook([["a", "g", "y"], *rows, [7, "withdrew"]], "B14:C14"))[1]) == {"p", "q"}


def test_a_slip_or_a_number_next_to_a_mark_stays_a_number(read):
    amounts = [*range(50, 900, 7), "095", 100_000_000]
    X, _ = read(
        "x,y\n" + "".join(f"{x},{n % 2}\n" for n, x in enumerate(amounts)), missing=99_999_999, features="x"
    )
    assert X.x.tolist() == [float(x) for x in amounts]


@pytest.mark.parametrize(
    ("trained", "new", "option"),
    [
        (["1,5", "2,5", "7", "1.200,5"], ["5.636", "1.200", "2.100", "3.400"], {"decimal": ","}),
        (
            ["03/25/2024", "03/01/2024", "04/10/2024", "04/12/2024"],
            [f"03.0{d}.2024" for d in "4579"],
            {"dates": "month-first"},
        ),
    ],
)
def test_a_second_file_that_was_read_the_other_way_is_refused(read, trained, new, option):
    X, y = read(column(trained))
    file = column(new).replace(";", ",")
    model = bc.LogisticRegression(bc.Gaussian(1)).fit(X, y)
    with pytest.raises(bc.InputError, match="can be read in two ways"):
        model.predict(read(file)[0])
    expected = model.predict_proba(pd.DataFrame({X.columns[0]: new}))
    np.testing.assert_array_equal(model.predict_proba(read(file, **option)[0]), expected)
