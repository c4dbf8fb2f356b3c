import json
from pathlib import Path

import pytest

from foible.errors import FoibleError
from foible.workflows.diff import diff_traces
from tests.support.traces import run, write_trace

ASK = "What is the capital of Australia?"


def compared(before, after, name="after.csv"):
    Path("before.csv").write_text(before, encoding="utf-8")
    Path(name).write_text(after, encoding="utf-8", newline="")
    return diff_traces("before.csv", name)


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("after.csv", f"prompt,response\n{ASK},Sydney\n"),
        ("after.csv", f"\ufeffExport of Monday\r\n\r\nPrompt;Response\r\n{ASK};Sydney\r\n;\r\n"),
        ("after.txt", f"prompt\tresponse\n{ASK}\tSydney\n"),
        ("after.jsonl", json.dumps({"prompt": ASK, "response": "Sydney"}) + "\n"),
        ("after.json", json.dumps([{"prompt": ASK, "response": "Sydney"}])),
    ],
)
def test_tables_as_people_save_them_are_sides(name, after):
    [finding] = compared(f"prompt,response\n{ASK},Canberra\n", after, name).findings
    assert (finding.kind, [example.text for example in finding.examples]) == (
        "answer_changed",
        ["Canberra", "Sydney"],
    )


@pytest.mark.parametrize(
    ("column", "before", "after", "kind"),
    [
        ("expected", "Canberra,Canberra", "Sydney,Canberra", "expectation_failed"),
        ("score", "Canberra,1", "Canberra,0", "score_dropped"),
        ("finish_reason", "Canberra,stop", "Can,length", "reply_truncated"),
    ],
)
def test_optional_columns_are_read(column, before, after, kind):
    sides = (
        f"scenario,prompt,response,{column}\n" + f"city,{ASK},{cells}\n" * 3 for cells in (before, after)
    )
    assert (kind, "city") in {(f.kind, f.run) for f in compared(*sides).findings if f.severity == "breaking"}


def test_a_table_pairs_with_a_trace_by_its_prompts():
    Path("after.csv").write_text(f"prompt,response\n{ASK},It is Canberra.\n")
    report = diff_traces(write_trace("before.jsonl", [run(ask=ASK, reply="Canberra")]), "after.csv")
    assert (report.exit_code(), report.runs[0].outcome) == (0, "same")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("prompt,answer\na,b\n", "response"),
        ("response\nb\n", "what was asked"),
        ("prompt,response,score\na,b,good\n", "not a number"),
    ],
)
def test_a_table_that_cannot_be_compared_says_why(table, cause):
    with pytest.raises(FoibleError, match=f"(?s)after.csv.*{cause}"):
        compared("prompt,response\na,b\n", table)
