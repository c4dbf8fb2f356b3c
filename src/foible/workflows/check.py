"""Run a contract's checks into one report."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from foible.ask.spend import Spend
from foible.contract import BASELINE_FOLDER
from foible.contract.workspace import Workspace, compared_in, note_baseline, note_reached, remember
from foible.errors import FoibleError
from foible.messages.phrases import counted, suggestion
from foible.messages.spelling import setting, spelled_for
from foible.outcome.tools import matches
from foible.report import WHOLE_SUITE, Report, Unchecked, with_unread
from foible.settings.check import CheckSettings
from foible.workflows.checks import Checks, load_checks
from foible.workflows.checks.base import Check
from foible.workflows.jobs import public_function, reason_for
from foible.workflows.sides import FAILED, is_named, require_known, with_failed

_logger = logging.getLogger(__name__)


def check(settings: CheckSettings) -> Report:
    """Run the checks in `config` (foible.yaml by default): all of them, or those in `names`.

    Each is a report under `checks`. One that could not finish has an `error`, and is never a pass.
    `evidence` keeps every sample of the diff checks, for an HTML report.
    """
    checks = load_checks(settings.config)
    names, only = list(settings.names), list(settings.only)
    # On a command line, --only also takes the names of checks that follow it.
    while len(only) > 1 and only[-1] in checks.by_name and not _is_a_scenario(checks, only[-1]):
        names.append(only.pop())
    wanted = list(dict.fromkeys(names)) or list(checks.by_name)
    for name in wanted:
        if name not in checks.by_name:
            raise FoibleError(
                f'there is no check "{name}".', suggestion(name, checks.by_name), file=checks.file
            )
    options = {"evidence": settings.keeps_evidence, "seed": settings.seed, "progress": settings.progress}
    options["live"] = settings.live
    wanted = _narrowed(checks, wanted, only) if only else wanted
    chosen = [checks.by_name[name] for name in wanted]
    if settings.shard and not any(getattr(check.settings, "scenarios", None) for check in chosen):
        raise FoibleError(f"{setting('shard')} would do nothing: no check that is run has `scenarios`.")
    for name in settings.given().keys() & {"reviews", "margin", "judge"}:
        if not any(each.kind == "diff" for each in chosen):
            raise FoibleError(f"{setting(name)} would do nothing: no check that is run has `kind: diff`.")
    spend = Spend(None)
    for each in chosen:
        each.limit(settings, spend)
    if settings.dry_run:
        with spelled_for("contract"):
            plans = [
                f"{name}: {checks.by_name[name].plan(checks.workspace(name, **options))}" for name in wanted
            ]
        return Report.of_dry_run("check", "\n".join([*plans, "Nothing was run or sent."]))
    reports: list[Report] = []
    for name in wanted:
        note_reached(checks.file.parent, wanted[: len(reports) + 1])
        reports.append(_run(checks.by_name[name], checks.workspace(name, **options)))
    if compared := [each for name in wanted for each in compared_in(checks.workspace(name).folder)]:
        remember([each for each in compared if Path(each.before).exists()])
    share = "" if len(wanted) == len(checks.by_name) else f"{len(wanted)} of "
    report = Report(
        command="check",
        title=f"{checks.file}: {share}{counted(len(checks.by_name), 'check')}",
        findings=[finding for report in reports for finding in report.findings],
        checks=reports,
    )
    if report.verdict in ("pass", "inconclusive") and any(each.kind == "diff" for each in chosen):
        report.add_unchecked(_idle_rules(checks, reports))
    return report


check_contract = public_function("check_contract", CheckSettings, check)


def _idle_rules(checks: Checks, reports: list[Report]) -> Iterator[Unchecked]:
    """A rule for a misspelt or renamed scenario guards nothing. It may be meant for pytest, though."""
    patterns, names = (
        checks.contract.rules().named_scenarios(),
        {name for r in reports for each in r.runs or () for name in (each.run, *each.recorded_as)},
    )
    idle = {pattern for pattern in patterns if not any(matches(name, [pattern]) for name in names)}
    if not idle or any(any(checks.file.parent.glob("*/" * depth + BASELINE_FOLDER)) for depth in range(4)):
        return
    for name, check in checks.by_name.items():
        with suppress(FoibleError):
            names |= check.scenario_names(checks.workspace(name))
    for pattern in sorted(each for each in idle if not any(matches(name, [each]) for name in names)):
        message = f"A rule names the scenario {pattern}, which no check has."
        yield Unchecked(
            "rule", message, f"Mend or remove the rule. {suggestion(pattern, names)}", blocks=True
        )


def _is_a_scenario(checks: Checks, word: str) -> bool:
    return any(word in check.scenario_names(checks.workspace(name)) for name, check in checks.by_name.items())


def _narrowed(checks: Checks, wanted: list[str], only: list[str]) -> list[str]:
    """The checks that have one of these scenarios, each told which. A name may be CHECK/SCENARIO."""
    stopped, everything = list[str](), set[str]()
    for name in wanted:
        check, workspace = checks.by_name[name], checks.workspace(name)
        known, failed = check.scenario_names(workspace), check.stopped_in(workspace) * (FAILED in only)
        patterns = [*failed, *(each.removeprefix(f"{name}/") for each in only if each != FAILED)]
        if WHOLE_SUITE in failed or any(is_named(scenario, patterns) for scenario in known):
            check.only = patterns
            stopped += failed
        everything |= {*known, *(f"{name}/{scenario}" for scenario in known)}
    require_known(only, everything)
    with_failed(only, stopped)
    return [name for name in wanted if checks.by_name[name].only]


def _run(check: Check[Any], workspace: Workspace) -> Report:
    _logger.info("Checking %s", workspace.name)
    workspace.progress(0, None, workspace.name)
    try:
        _keep_inputs(check, workspace)
        check.recall(workspace)
        with spelled_for("contract"), workspace.fresh():
            if check.baseline:
                note_baseline(workspace.folder, check.baseline)
            report = with_unread(lambda: check.run(workspace))
            report.enforce(check.settings.fail_on or "breaking")
            if report.verdict == "pass":
                workspace.mark_passed()
    except (Exception, SystemExit) as error:
        report = Report(command=check.kind, findings=[], error=reason_for(error))
    report.name = workspace.name
    report.enforce(check.settings.fail_on or "breaking")
    return report


def _keep_inputs(check: Check[Any], workspace: Workspace) -> None:
    for path in check.settings.given().values():
        if isinstance(path, Path) and path.resolve().is_relative_to(workspace.folder.resolve()):
            raise FoibleError(
                "this is in the folder that each run of the check empties.", "Move it elsewhere.", file=path
            )
