import gzip
import json
from pathlib import Path

import pytest

from foible.errors import FoibleError
from foible.workflows.import_export import import_trace
from tests.support.exports import (
    TRACE,
    chat,
    imported,
    langfuse_weather,
    lines,
    observation,
    says,
    span,
    tool,
)

EXPORT = lines(langfuse_weather())


def test_the_command_writes_beside_the_export_and_says_what_it_lacked(foible):
    Path("exports").mkdir()
    Path("exports/week.1.jsonl.gz").write_bytes(gzip.compress(EXPORT.encode()))
    done = foible("import", "exports/week.1.jsonl.gz", "--run", "baseline", "--format", "Langfuse")
    assert done.returncode == 0
    assert "imported 1 run, 2 llm calls, 1 tool call" in done.stdout
    assert done.stderr == "note: the export has no cost, so cost_increase cannot appear.\n"
    start = json.loads(Path("exports/week.1.whatbroke.jsonl").read_text().splitlines()[0])
    assert start["run"] == "weather#1"
    assert start["meta"] == {
        "foible": 2,
        "source": "import",
        "label": "baseline",
        "trace_name": "weather",
        "trace_id": TRACE,
        "context": ["Be brief."],
        "request": {
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "Is it cold in Oslo?"},
            ]
        },
        "model": "gpt-4o",
    }


def test_a_file_without_calls_is_exit_2(foible):
    Path("export.json").write_text(lines(langfuse_weather()[:1]))
    done = foible("import", "export.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "holds no model or tool call" in done.stderr


def test_two_labelled_weeks_compare(foible):
    Path("last-week.json").write_text(EXPORT)
    Path("this-week.json").write_text(EXPORT.replace("get_weather", "get_forecast"))
    import_trace("last-week.json", run="baseline")
    import_trace("this-week.json", run="swapped")
    done = foible("diff", "last-week.whatbroke.jsonl", "this-week.whatbroke.jsonl", "--json")
    found = {(finding["kind"], finding.get("subject")) for finding in json.loads(done.stdout)["findings"]}
    assert ("tool_removed", "get_weather") in found


def test_importing_again_replaces_the_import_and_says_so(caplog):
    assert imported(EXPORT) == imported(EXPORT)
    assert caplog.text.count("replaced the earlier import") == 1


def test_a_failed_import_keeps_the_earlier_one():
    imported(EXPORT)
    earlier = Path("export.whatbroke.jsonl").read_bytes()
    with pytest.raises(FoibleError):
        imported(EXPORT[:-20])
    assert Path("export.whatbroke.jsonl").read_bytes() == earlier


@pytest.mark.parametrize(
    "content", ['{"type":"run_start","meta":{"source":"record"}}\n', "my notes\n", EXPORT]
)
def test_nothing_but_an_import_is_replaced(content):
    Path("kept.jsonl").write_text(content)
    with pytest.raises(FoibleError, match="not an earlier import"):
        imported(EXPORT, out="kept.jsonl")
    assert Path("kept.jsonl").read_text() == content


def test_an_import_by_whatbroke_is_replaced():
    Path("export.whatbroke.jsonl").write_text('{"type":"run_start","run":"old"}\n')
    assert [run.id for run in imported(EXPORT)] == ["weather#1"]


@pytest.mark.parametrize(
    ("format", "message"), [("otel", "langfuse format, not otel"), ("xml", "not a format")]
)
def test_a_wrong_format_is_named(format, message):
    with pytest.raises(FoibleError, match=message):
        imported(EXPORT, format=format)


def test_a_missing_file():
    with pytest.raises(FoibleError, match=r"nowhere\.json: cannot be read"):
        import_trace("nowhere.json")


def test_credentials_never_reach_the_trace():
    key = "sk-" + "a1" * 12
    row = observation(
        "fetch",
        "TOOL",
        traceName="GET /data?api_key=hunter2hunter2",
        input={"api_key": "hunter2hunter2", "url": "https://ann:hunter2hunter2@example.com/"},
        output={"log": [f"used {key}"]},
        level="ERROR",
        statusMessage=f"Incorrect API key provided: {key}",
        metadata={"secret": key},
    )
    (run,) = imported([row])
    written = Path("export.whatbroke.jsonl").read_text()
    assert key not in written
    assert "hunter2" not in written
    assert run.error.startswith("Incorrect API key")


@pytest.mark.parametrize(
    "holder", [{"user.name": "Ann Quill"}, tool("find", {"name": "Ann Quill"}, "found")], ids=["span", "call"]
)
def test_a_redacted_value_is_hidden_in_all_of_its_run(holder):
    asked = [{"role": "user", "parts": [says("I am Ann Quill. Find me.")]}]
    spans = [
        span("a", attributes=chat(sent=asked, reply=[says("I will find you, Ann Quill.")])),
        span("b", "a", start=10, attributes=tool("find") | holder),
    ]
    [run] = imported(lines(spans), redact=["name"])

    assert "quill" not in Path("export.whatbroke.jsonl").read_text().lower()
    assert run.first_input.endswith("]. Find me.")
    assert [call.name for call in run.tool_calls] == ["find"]


def test_redaction_covers_fields_patterns_and_names():
    imported(EXPORT, redact=["city", r"Osl\w", r"^weath\w+"])
    written = Path("export.whatbroke.jsonl").read_text()
    assert "Oslo" not in written
    assert '"weather' not in written
    assert "get_weather" in written


def test_progress_rises_to_its_total():
    shares = []
    imported(EXPORT, progress=lambda done, total, status="": shares.append(done / total))
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(("output", "replies"), [({"answer": ""}, []), ({"output": None}, ["Done."])])
def test_an_empty_answer_is_not_filled_in_from_the_model(output, replies):
    rows = [
        observation("r", "SPAN", input="Hi", output=output),
        observation("g", "GENERATION", "r", output="Done."),
    ]
    assert imported(rows)[0].outputs == replies
