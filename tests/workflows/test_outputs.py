"""No output harms an input, and no verdict outlives the run that should have replaced it."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import foible as library
from foible.settings.diff import DiffSettings
from foible.workflows.jobs import run_job

BASELINE, HARMLESS = "foible-sample/baseline.jsonl", "foible-sample/harmless.jsonl"
REPORTS = ("--html", "report.html", "--junit=report.xml")


@pytest.fixture(autouse=True)
def project(foible):
    foible("init")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        (("check", "--junit", BASELINE), "the `baseline` of the check sample"),
        (("check", "--html", "foible.yaml"), "the contract"),
        (("check", "--html", "link.html"), "the `baseline` of the check sample"),
        (("parity", "--from", HARMLESS, "--junit", BASELINE), "the `baseline` of the check sample"),
        (("diff", "folder", HARMLESS, "--html", "folder/harmless.jsonl"), "not an earlier report"),
        (("swap", "--to", "new", "--html", "agent.py", "--", "agent.py"), "not an earlier report"),
        (("explore", "--from", HARMLESS, "--csv", "answers.csv"), "not an earlier report"),
    ],
)
def test_an_input_is_kept_whoever_named_it(foible, arguments, victim):
    Path("link.html").hardlink_to(BASELINE)
    shutil.copytree("foible-sample", "folder")
    Path("agent.py").write_text("print('Hi')\n")
    Path("answers.csv").write_text("prompt,response\nWhy?,Because.\n")
    before = files()
    result = foible(*arguments)
    assert (result.returncode, victim in result.stderr, files()) == (2, True, before)


def test_a_report_does_not_become_the_first_baseline(foible):
    Path(BASELINE).unlink()
    assert "would overwrite the `baseline`" in foible("check", "--junit", BASELINE).stderr


def test_new_answers_are_not_added_to_their_baseline():
    with pytest.raises(library.FoibleError, match="`out` would add to `baseline`"):
        library.explore_range("Why?", model=str.upper, baseline=BASELINE, out=BASELINE, resume=True)


def test_a_check_does_not_empty_the_folder_of_its_own_input(foible):
    foible("check")
    contract, last = Path("foible.yaml"), Path(".foible/last/foible/sample/run.jsonl")
    contract.write_text(contract.read_text().replace(f"trace: {HARMLESS}", f"trace: {last}"))
    assert "each run of the check empties" in foible("check").stdout
    assert last.exists()


def verdicts():
    """As the page's title and the XML's first error give them."""
    error = ElementTree.parse("report.xml").find(".//error")
    title = Path("report.html").read_text(encoding="utf-8").partition("<title>")[2].partition(" · ")[0]
    return title, None if error is None else error.text


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("diff", BASELINE, "gone.jsonl"), "gone.jsonl"),
        (("diff", BASELINE, HARMLESS, "--latency", "fast"), "--latency: expected a number"),
        (("diff", BASELINE, HARMLESS, "--misspelt"), "--misspelt"),
        (("check", "--seed", "1", "--seed", "2"), "--seed is given twice"),
        (("check", "nothing"), 'there is no check "nothing"'),
        (("parity", "--from", "gone.csv"), "gone.csv"),
        (("explore", "--from", "gone.csv"), "gone.csv"),
    ],
)
def test_no_verdict_replaces_an_earlier_pass(foible, arguments, reason):
    library.check_contract(html="report.html", junit="report.xml")
    assert verdicts() == ("PASS", None)
    assert foible(*arguments, *REPORTS).returncode == 2
    title, error = verdicts()
    assert (title, reason in error) == ("NO VERDICT", True)


def test_so_does_an_error_in_python_and_a_run_that_never_ends():
    paths = {"html": "report.html", "junit": "report.xml"}
    library.check_contract(**paths)

    def diff(_):
        assert verdicts() == ("NO VERDICT", "the run has not ended, or was killed.")
        return library.Report(command="diff", findings=[])

    run_job(diff, DiffSettings(BASELINE, HARMLESS, **paths))
    with pytest.raises(library.FoibleError):
        library.diff_traces(BASELINE, "gone.jsonl", **paths)
    assert "gone.jsonl" in verdicts()[1]


def test_an_error_makes_no_file_and_replaces_none_that_foible_did_not_write(foible):
    Path("report.html").write_text("<p>A system prompt</p>")
    before = files()
    foible("parity", "hiring", "--model", "m", "--system-file", "report.html", *REPORTS)
    assert files() == before
