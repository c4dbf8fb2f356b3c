"""Baselines and parity suites in pytest.

Every pytest run loads this module, so the rest of foible is imported only by a test that uses it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from warnings import WarningMessage

    from foible.pytest_plugin.bypass import Bypasses
    from foible.record.recorder import Recorder
    from foible.report import Report

_SUITE_ENDINGS = (".parity.yaml", ".parity.yml")
_IS_RECORDED = pytest.StashKey[bool]()
REDACT = pytest.StashKey[Callable[[str], str]]()
_FINISHED = pytest.StashKey[tuple[str, Callable[[str], str]]]()
BYPASSES: pytest.StashKey[Bypasses] = pytest.StashKey()
_BASELINE_FOLDER = "foible_baselines"
"""As in `foible.contract`, which is too slow to import for every test."""
_FIXTURES = frozenset({"foible_recorder", "foible_parity"})


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("foible")
    group.addoption(
        "--foible-accept", action="store_true", help="make each passing test's recording its baseline"
    )
    group.addoption("--foible-model", metavar="MODEL", help="the model that parity suites ask")
    group.addoption("--foible-swap", metavar="NAME", help="the model to put in place of the agent's own")
    group.addoption(
        "--foible-live",
        choices=("all", "changed", "never"),
        default="all",
        help="which recorded tests ask the model; the others are played from their baseline",
    )
    parser.addini("foible_model", "the model that parity suites ask, unless --foible-model is given")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "foible(repeat=1, model=None, target=None, fail_on='breaking', allow_unconfirmed=False, "
        "allow_unrecorded=[]): how foible_recorder records and judges this test",
    )
    config.pluginmanager.register(_Warnings(config))
    if config.getoption("foible_accept"):
        from foible.pytest_plugin.verdicts import AcceptSummary

        config.pluginmanager.register(AcceptSummary())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith(_SUITE_ENDINGS):
        return None
    from foible.pytest_plugin.verdicts import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Before any are deselected. A test that is named on the command line is collected without the rest."""
    if any("::" in arg for arg in config.args) or config.getoption("lf", False):
        return
    folders = {path.parent / _BASELINE_FOLDER / path.stem for path in {item.path for item in items}}
    if stored := {file for folder in folders for file in folder.glob("*.jsonl")}:
        from foible.pytest_plugin.verdicts import warn_of_orphans

        warn_of_orphans(stored, items)


def pytest_runtest_setup(item: pytest.Item) -> None:
    # A class's or a module's marker may also cover tests that call no model.
    is_marked = any(marker.name == "foible" for marker in item.own_markers)
    if is_marked and _FIXTURES.isdisjoint(getattr(item, "fixturenames", _FIXTURES)):
        pytest.fail(
            "foible: the marker alone checks nothing. Give this test the argument foible_recorder.",
            pytrace=False,
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """A fixture of any scope may call the model before the recorder's turn has come."""
    if not ("foible_recorder" in getattr(item, "fixturenames", ()) or item.get_closest_marker("foible")):
        return (yield)
    from foible.pytest_plugin.bypass import Bypasses

    with closing(Bypasses()) as item.stash[BYPASSES]:
        return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if _IS_RECORDED not in item.stash and (item.path.parent / _BASELINE_FOLDER / item.path.stem).is_dir():
        from foible.pytest_plugin.verdicts import refuse_idle_baseline

        refuse_idle_baseline(item)
    yield
    if BYPASSES in item.stash and _FIXTURES.isdisjoint(getattr(item, "fixturenames", _FIXTURES)):
        from foible.pytest_plugin.verdicts import errors_fail, settings_of
        from foible.wire.servers import servers_in

        with errors_fail():
            settings = settings_of(item)
            servers = [settings.target, *(url for _, _, url in servers_in(os.environ))]
            item.stash[BYPASSES].require_none(servers, settings.allow_unrecorded)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """An SDK's traceback can quote the request and its key, and goes to the terminal and to JUnit."""
    report = yield
    if redact := item.stash.get(REDACT, None):
        if report.when == "teardown":
            item.config.stash[_FINISHED] = item.nodeid, redact
        is_traceback = report.longrepr and not isinstance(report.longrepr, tuple)
        if is_traceback and (hidden := redact(report.longreprtext)) != report.longreprtext:
            # The first line is the one that the summary shows.
            crash = getattr(report.longrepr, "reprcrash", None)
            report.longrepr = f"{redact(crash.message)}\n\n{hidden}" if crash else hidden
        if isinstance(skip := report.longrepr, tuple):
            report.longrepr = *skip[:2], redact(skip[2])
        if reason := getattr(report, "wasxfail", ""):
            report.wasxfail = redact(reason)
        report.sections = [(title, redact(text)) for title, text in report.sections]
    return report


class _Warnings:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage, nodeid: str) -> None:
        """A test's warnings are reported just after its teardown, and may quote a reply."""
        finished, redact = self._config.stash.get(_FINISHED, (None, str))
        if finished == nodeid and (hidden := redact(said := str(warning_message.message))) != said:
            warning_message.message = hidden


@pytest.fixture
def foible_recorder(request: pytest.FixtureRequest) -> Iterator[Recorder]:
    """Record the test's model calls, and fail it if they break its baseline."""
    from foible.pytest_plugin.recorded import recording

    request.node.stash[_IS_RECORDED] = True
    with recording(request.node) as recorder:
        yield recorder


@pytest.fixture
def foible_parity(request: pytest.FixtureRequest) -> Callable[..., Report]:
    """A function with the arguments of foible.check_parity, which fails the test unless the suite passes."""
    from functools import partial

    from foible.pytest_plugin.verdicts import require_parity

    return partial(require_parity, request.node)
