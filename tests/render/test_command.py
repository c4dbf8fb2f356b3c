import json
from pathlib import Path
from xml.etree import ElementTree


def write_trace(name, date):
    events = [
        {"run": f"move#{sample}", **event}
        for sample in (1, 2, 3)
        for event in (
            {"type": "tool_call", "name": "reschedule", "args": {"stops": [{"day": date}]}},
            {"type": "output", "content": "Moved."},
        )
    ]
    Path(name).write_text("\n".join(map(json.dumps, events)), encoding="utf-8")


def test_one_diff_gives_the_same_verdict_in_every_form(foible):
    write_trace("before.jsonl", "2026-03-14")
    write_trace("after.jsonl", "03/14/2026")
    files = ["--html", "out/report.html", "--junit", "out/report.xml"]
    result = foible(
        "diff", "before.jsonl", "after.jsonl", "--md", *files, env={"GITHUB_STEP_SUMMARY": "step.md"}
    )

    assert result.returncode == 1
    assert result.stdout.startswith("## ❌ foible diff: FAIL")
    assert Path("step.md").read_text(encoding="utf-8").strip() == result.stdout.strip()
    assert ElementTree.parse("out/report.xml").find(".//testcase[@name='move']/failure") is not None
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<title>FAIL · foible diff</title>" in page
    assert r'["stops[0].day","\"03/14/2026\""]' in page
