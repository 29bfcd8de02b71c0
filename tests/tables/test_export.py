import csv
import io

import numpy as np
import pandas as pd
import pytest

from wayin.tables import to_csv, to_parquet


def rows_of(frame):
    return list(csv.reader(io.StringIO(to_csv(frame).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "＝1"])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_stay_text(text, dtype):
    assert rows_of(pd.DataFrame({text: pd.Series([text], dtype=dtype)})) == [[f"'{text}"]] * 2


def test_formulas_after_another_separator_stay_text():
    assert rows_of(pd.DataFrame({"a": ["x;=1", "\t=1", "x\r\n=1"]}))[1:] == [["x;'=1"], ["\t'=1"], ["x\r\n'=1"]]


def test_numbers_stay_numbers():
    frame = pd.DataFrame({"x": [-0.1 - 0.2, np.nan], "mixed": [-5, "é, b"], "n": [-1, 2]})
    assert rows_of(frame)[1:] == [["-0.30000000000000004", "-5", "-1"], ["", "é, b", "2"]]


def test_parquet_keeps_values():
    frame = pd.DataFrame({"=a": ["=1", None], "x": [-0.1, np.nan], "ok": [True, False]})
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(to_parquet(frame))), frame)
