import json
from pathlib import Path

import pytest

from tests.support.traces import CANCEL, LOOKUP, call, diff, run, write_trace

GOOD, DROPPED = run(LOOKUP, CANCEL, latency_ms=100), run(LOOKUP, latency_ms=100)


@pytest.fixture
def compare(foible):
    return lambda before, after, *flags: foible(
        "diff", write_trace("a", before), write_trace("b", after), *flags
    )


def test_a_scenario_that_fails_on_both_sides_is_not_allowed_as_unconfirmed():
    side = {"cancel": [GOOD], "crash": [run(LOOKUP, error="boom")]}
    assert diff(side, side).exit_code(allow_unconfirmed=True) == 3


@pytest.mark.parametrize(
    ("after", "flags", "code"),
    [
        ([DROPPED] * 3, [], 1),
        ([DROPPED] * 3, ["--fail-on", "never"], 0),
        ([DROPPED, DROPPED, GOOD], [], 3),
        ([DROPPED, DROPPED, GOOD], ["--allow-unconfirmed"], 0),
        ([run(LOOKUP, CANCEL, reply=f"Done. {list(range(99))}")], ["--fail-on", "warning"], 1),
        ([run(LOOKUP, CANCEL, reply="Je ne peux pas.")], ["--fail-on", "changed", "--no-outputs"], 0),
        ([run(LOOKUP, CANCEL, latency_ms=120)], ["--fail-on", "changed", "--latency", "1.1"], 1),
        ([GOOD], ["--latency", "0"], 2),
        ([GOOD], ["--latency", "nan"], 2),
        ([GOOD], ["--config", "absent.yaml"], 2),
        ([], ["--fail-on", "never"], 2),
    ],
)
def test_exit_codes(compare, after, flags, code):
    result = compare([GOOD] * 3, after, *flags)
    assert result.returncode == code
    assert "Traceback" not in result.stderr


def test_json_keeps_whatbrokes_fields(compare):
    report = json.loads(compare([GOOD] * 3, [DROPPED] * 3, "--json").stdout)
    assert (report["format"], report["verdict"], report["breaking"], report["warnings"]) == (1, "fail", 1, 0)
    [scenario] = report["runs"]
    assert (scenario["run"], scenario["findings"]) == ("flow", report["findings"])
    assert (
        scenario["before"].items()
        >= {"llmCalls": 3, "toolCalls": 2, "latencyMs": 300, "models": ["m"]}.items()
    )


def test_json_says_which_zeros_are_unknown(compare):
    [scenario] = json.loads(compare([GOOD], [GOOD], "--json").stdout)["runs"]
    assert scenario["after"]["costUsd"] == 0
    assert scenario["after"]["unknown"] == ["inputTokens", "outputTokens", "costUsd"]


def test_one_cause_in_forty_scenarios_reads_as_one_item(compare):
    before, after = ({f"s{n}": [runs] * 3 for n in range(40)} for runs in (GOOD, DROPPED))
    assert compare(before, after).stdout.count("is no longer called") == 1


def test_the_contract_in_the_folder_applies(compare):
    Path("foible.yaml").write_text("tools:\n  ping:\n    effect: read\n")
    assert compare([GOOD], [run(LOOKUP, CANCEL, call("ping"))]).returncode == 0


def test_show_prints_conversations_as_inert_text(foible):
    write_trace("t", {"a": [run(LOOKUP, reply="\x1b[2Jhi\n::error::x")], "b": [run(error="boom")]})
    shown = foible("show", "t", "--run", "a").stdout
    assert 'call    lookup_account {"query":"me"}' in shown
    assert "\\x1b[2Jhi" in shown
    assert "::error" not in shown
    assert "boom" not in shown
    unknown = foible("show", "t", "--run", "c")
    assert (unknown.returncode, "nearest" in unknown.stderr) == (2, True)


def test_a_command_takes_the_short_flag_for_help(foible):
    done = foible("diff", "-h")
    assert (done.returncode, done.stdout.split()[:3]) == (0, ["Usage:", "foible", "diff"])
