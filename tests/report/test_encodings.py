"""Results print legibly to streams that lack Greek letters, or everything but ASCII."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass

import pandas as pd
import pytest
from problems import numeric_table

import bayescompare as bc
from bayescompare.report.transliteration import notation_in
from bayescompare.support.results import Result


@dataclass(repr=False)
class Example(Result):
    title = "σ of área"
    table = pd.DataFrame({"λ": [1.5, 22.5], "gain": ["1 ± 2", "10 ± 20"]}, index=["Доход", "μg"])
    findings = ("The penalty is 0.5·Σw².",)


def stream(encoding):
    return io.TextIOWrapper(io.BytesIO(), encoding=encoding)


def written(file):
    file.seek(0)
    return file.read()


@pytest.mark.parametrize(
    "text, spelled",
    [
        ("λ·Σ|w| + λ·Σw²", "lambda*sum |w| + lambda*sum w^2"),
        ("−Σ log p", "-sum log p"),
        ("wᵢ = (μᵢ₁ − μᵢ₀)/σᵢ²", "w_i = (mu_i_1 - mu_i_0)/sigma_i^2"),
        ("RSS/(2σ²) ≤ 3 ± 1", "RSS/(2sigma^2) <= 3 +/- 1"),
        ("Σύνολο, μg, área", "Σύνολο, μg, área"),
    ],
)
def test_notation_is_written_out_and_words_are_kept(text, spelled):
    assert notation_in("ascii", text) == spelled


def test_a_verification_and_a_translation_print_to_a_windows_file():
    verification = bc.verify(bc.LinearRegression(bc.Gaussian(1)), *numeric_table(40, 2, 0))
    translation = bc.translate(0.5, source="sklearn-C", family="logistic")
    print(verification, translation, sep="\n", file=(file := stream("cp1252")))
    assert verification.title in written(file) and "sum w²" in written(file)


@pytest.mark.parametrize("show", [str, repr])
@pytest.mark.parametrize("encoding, title", [("cp1252", "sigma of área"), ("ascii", "sigma of area")])
def test_names_are_transliterated_for_standard_output_and_columns_stay_aligned(show, encoding, title):
    with redirect_stdout(file := stream(encoding)):
        print(show(Example()))
    lines = written(file).splitlines()
    header, rule, first, second = lines[2:6]
    assert lines[0] == title and header.split() == ["lambda", "gain"] and first.startswith("Dokhod")
    assert set(rule) == {"-"} and len(header) == len(rule) == len(first) == len(second)


def test_a_capable_stream_keeps_names_and_repr_keeps_symbols():
    with redirect_stdout(stream("utf-8")):
        assert "Доход" in str(Example()) and "μg" in str(Example()) and "0.5·Σw²" in repr(Example())
