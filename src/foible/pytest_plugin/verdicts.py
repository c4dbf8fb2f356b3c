"""A test's settings and workspace, and how a report or an error becomes its failure."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pytest

from foible.ask.model import Model
from foible.contract import BASELINE_FOLDER, CONTRACT_NAMES, find_contract, refuse_in_ci
from foible.contract.baseline import Update
from foible.contract.model import Contract, load_contract
from foible.contract.workspace import Workspace, file_name
from foible.data.files import write_atomically
from foible.errors import FoibleError
from foible.messages.escaping import printable
from foible.messages.phrases import command_line
from foible.messages.spelling import spelled_for
from foible.render import terminal
from foible.render.wording import summary
from foible.report import Report
from foible.trace.read import StrPath

WAIT_SECONDS = 600
"""For the same test in another pytest, as tox starts for each version of Python."""


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    repeat: Annotated[int, msgspec.Meta(ge=1)] = 1
    model: str | None = None
    target: str | None = None
    fail_on: Literal["breaking", "changed", "never"] = "breaking"
    allow_unconfirmed: bool = False
    allow_unrecorded: list[str] = []


def settings_of(item: pytest.Item) -> Settings:
    """A marker on a test overrides its class's, and that its module's."""
    given: dict[str, Any] = {}
    remedy = f"It takes the keywords {', '.join(Settings.__struct_fields__)}."
    for marker in item.iter_markers("foible"):
        if marker.args:
            raise FoibleError("the foible marker has an argument without a name.", remedy)
        given = {**marker.kwargs, **given}
    try:
        return msgspec.convert(given, Settings)
    except msgspec.ValidationError as error:
        raise FoibleError(f"the foible marker is wrong: {error}.", remedy) from None


def workspace_of(item: pytest.Item, purpose: str) -> Workspace:
    """The contract is the nearest one from the test's folder up to pytest's root."""
    root = item.config.rootpath
    folders = [folder for folder in item.path.parents if folder.is_relative_to(root)]
    file = next(filter(None, (find_contract(folder=folder) for folder in folders)), None)
    contract = _contract(file, file.stat().st_mtime_ns) if file else Contract()
    accept = command_line("pytest", "--foible-accept", f"{nearby(item.path)}::{name_of(item)}")
    workspace = Workspace(item.nodeid, contract, file or root / CONTRACT_NAMES[0], root, purpose, accept)
    remedy = "Give its parameters other ids, as in parametrize(..., ids=[...])."
    workspace.redactor.check_name(name_of(item), of="this test", remedy=remedy)
    return workspace


def name_of(item: pytest.Item) -> str:
    """Within its file, with its class and its parameters. xdist can add a group's name to a `nodeid`."""
    inside = takewhile(lambda node: not isinstance(node, pytest.File), reversed(item.listchain()))
    return "::".join(reversed([node.name for node in inside]))


def baseline_of(item: pytest.Item) -> Path:
    return item.path.parent / BASELINE_FOLDER / item.path.stem / f"{file_name(name_of(item))}.jsonl"


def refuse_idle_baseline(item: pytest.Item) -> None:
    if (baseline := baseline_of(item)).exists():
        with errors_fail():
            raise FoibleError(
                "this test has a baseline, and nothing is compared with it.",
                "Give the test the argument foible_recorder, or delete the baseline.",
                file=nearby(baseline),
            )


def warn_of_orphans(baselines: set[Path], items: list[pytest.Item]) -> None:
    """Through the hook, since under `-W error` a warning during collection would crash pytest."""
    for file in sorted(baselines.difference(map(baseline_of, items))):
        said = pytest.PytestWarning(
            "foible: no test has this baseline. Delete it, or give it the test's new name."
        )
        warning = warnings.WarningMessage(said, type(said), str(nearby(file)), 1)
        details = {"warning_message": warning, "when": "collect", "nodeid": "", "location": None}
        items[0].config.hook.pytest_warning_recorded.call_historic(kwargs=details)


def nearby(path: Path) -> Path:
    """As short as it can be, since people read it in the report."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@cache
def _contract(file: Path, _modified: int) -> Contract:
    return load_contract(file)


def require_pass(item: pytest.Item, report: Report) -> None:
    settings = settings_of(item)
    report.fail_on = settings.fail_on
    text = terminal.render(report)
    if report.exit_code(allow_unconfirmed=settings.allow_unconfirmed):
        pytest.fail(f"foible: {summary(report)}\n\n{text}", pytrace=False)
    item.add_report_section("call", "foible", text)


@contextmanager
def errors_fail() -> Iterator[None]:
    """With the message alone: a traceback through foible would tell the reader nothing."""
    try:
        with spelled_for("pytest"):
            yield
    except FoibleError as error:
        raise pytest.fail.Exception(f"foible: {printable(str(error))}", pytrace=False) from None


TO_ACCEPT = pytest.StashKey[Update]()
ACCEPTED = "foible accept"
"""The report section that says how a baseline changed. Sections come back from xdist's workers."""


class AcceptSummary:
    def __init__(self) -> None:
        try:
            refuse_in_ci()
        except FoibleError as error:
            raise pytest.UsageError(f"--foible-accept: {error}") from None
        self._written: list[str] = []

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        """Only now, since a fixture may make its assertions as it ends."""
        yield
        if update := item.stash.get(TO_ACCEPT, None):
            del item.stash[TO_ACCEPT]
            with errors_fail():
                write_atomically({update.path: update.content})
            item.add_report_section("teardown", ACCEPTED, update.describe())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._written += [text for _, text in report.get_sections(f"Captured {ACCEPTED}")]

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.section("foible baselines")
        for description in sorted(self._written) or ["No baseline changed."]:
            terminalreporter.write_line(description)


def require_parity(item: pytest.Item, suite: StrPath | None = None, **arguments: Any) -> Report:
    from foible.workflows.parity import check_parity

    if "model" not in arguments and "from_file" not in arguments:
        arguments["model"] = item.config.getoption("foible_model") or item.config.getini("foible_model")
    with errors_fail():
        if not (arguments.get("model") or arguments.get("from_file")):
            raise FoibleError(
                "this parity suite has no model to ask.",
                "Give one with --foible-model, or as foible_model in pytest's settings.",
            )
        workspace = workspace_of(item, "pytest-parity")
        if arguments.get("model"):
            model = Model.of(arguments["model"])
            arguments["model"] = replace(model, price=model.price or workspace.contract.price_list() or None)
            if isinstance(arguments.get("judge"), str):
                arguments["judge"] = arguments["model"].sibling(arguments["judge"])
        arguments["redact"] = (*workspace.contract.redact, *arguments.get("redact", ()))
        with workspace.fresh(WAIT_SECONDS):
            report = check_parity(suite, **{"out": workspace.last_run, **arguments})
        require_pass(item, report)
    return report


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield SuiteItem.from_parent(self, name="parity")


class SuiteItem(pytest.Item):
    def runtest(self) -> None:
        require_parity(self, self.path)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
