"""A data frame is read as the same table in a CSV file is."""

import logging
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from topictool.core.errors import InputError
from topictool.sources import read_documents, read_frame
from topictool.sources.document import Reading

VISITS = {
    "Visit ID": [7, 8, 9, 10],
    "Complaint": ["fever and a dry cough", "n/a", None, "fever and a dry cough"],
    "Plan": ["rest", "x-ray", "rest", "rest"],
    "Age": [30, None, 51, 4],
}
each_library = pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])


@pytest.fixture(autouse=True)
def _in_a_folder_with_notices(workdir, caplog):
    caplog.set_level(logging.INFO, "topictool")


@each_library
@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"keep": ("age", "plan")},
        {"text_columns": ("plan", "complaint"), "id_column": "visit_id"},
        {"split": 2},
        {"keep": ("ward",), "metadata": Path("wards.csv")},
    ],
)
def test_documents_and_notices_are_those_of_the_csv_file(frame_of, choices, caplog):
    pl.DataFrame(VISITS).write_csv("visits.csv")
    Path("wards.csv").write_text("id,ward\n7,east\n8,west\n")
    expected = list(read_documents([Path("visits.csv")], Reading(**choices)))
    notices = caplog.text.replace("visits.csv", "the data frame")
    caplog.clear()
    assert list(read_frame(frame_of(VISITS), Reading(**choices))) == expected
    assert caplog.text == notices != ""


def test_with_no_id_column_the_ids_are_the_index_or_positions():
    table = {"text": ["fever", None, "rash"]}

    def ids(frame):
        return [document.id for document in read_frame(frame, Reading())]

    assert ids(pd.DataFrame(table, index=["a", "b", "c"])) == ["a", "b", "c"]
    assert ids(pd.DataFrame(table)[1:]) == ["1", "2"]
    assert ids(pl.DataFrame(table)) == ["0", "1", "2"]


@each_library
def test_the_header_is_certain(frame_of):
    frame = frame_of({"what went wrong on the way home": ["a flat tyre", "no fuel left"]})
    assert [each.text for each in read_frame(frame, Reading())] == ["a flat tyre", "no fuel left"]
    with pytest.raises(InputError, match="the data frame has no column x; its columns are 'what"):
        list(read_frame(frame, Reading(text_columns=("x",))))
    assert not list(read_frame(frame.head(0), Reading()))
