"""Lists, dicts and the data frames of real libraries stand where a file would."""

import pandas
import polars
import pyarrow
import pytest

from foible import FoibleError, check_parity, explore_range

TABLES = [pandas.DataFrame, polars.DataFrame, pyarrow.Table.from_pylist, list]
SCORES = [
    {"template": f"case {case}", "referent": name, "score": None if case == 0 else score + case % 3}
    for case in range(20)
    for name, score in (("Anne", 3), ("Greg", 7))
]


@pytest.mark.parametrize("table", TABLES)
def test_a_column_of_scores_with_missing_cells(table):
    report = check_parity(from_file=table(SCORES), outcome=["score"])
    assert [finding.subject for finding in report.findings if finding.severity == "breaking"] == ["Anne"]


@pytest.mark.parametrize("table", TABLES)
def test_answers_to_explore(table):
    report = explore_range(from_file=table([{"Response": text} for text in ["Yes."] * 8 + ["No."] * 4]))
    assert [len(cluster.members) for cluster in report.clusters] == [8, 4]


def test_a_named_index_is_a_column():
    report = check_parity(from_file=pandas.DataFrame(SCORES).set_index("referent"), outcome=["score"])
    assert report.exit_code() == 1


def test_questions_and_wordings_from_a_series():
    asked = set()

    def model(prompt):
        asked.add(prompt)
        return "Green."

    explore_range(questions=pandas.Series(["Name a tea.", "Name a colour."]), model=model, max_runs=12)
    explore_range("Name a leaf.", wordings=polars.Series(["Say a leaf."]), model=model, max_runs=12)
    wanted = ["Name a tea.", "Name a colour.", "Say a leaf."]
    assert [text for text in wanted if text in " ".join(asked)] == wanted


def test_columns_of_unequal_length_are_named():
    with pytest.raises(FoibleError, match="question has 1, response has 2"):
        explore_range(from_file={"question": ["Tea?"], "response": ["Yes.", "No."]})
