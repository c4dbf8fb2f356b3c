"""Run a contract's checks into one report."""

import logging
import os
import traceback
from collections.abc import Iterable

from foible.contract.workspace import Workspace
from foible.errors import FoibleError
from foible.phrases import counted
from foible.progress import Progress, no_progress
from foible.report import FailOn, Report
from foible.spelling import spelled_for
from foible.trace.read import StrPath
from foible.trace.redact import scrub
from foible.workflows.checks import load_checks
from foible.workflows.checks._advice import advise_settings, logging_settings
from foible.workflows.checks._check import Check
from foible.yaml_file import suggestion

_logger = logging.getLogger(__name__)


def check_contract(
    config: StrPath | None = None,
    *,
    names: Iterable[str] = (),
    evidence: bool = False,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Report:
    """Run the checks in `config` (foible.yaml by default): all of them, or those in `names`.

    Each is a report under `checks`. One that could not finish has an `error`, and is never a pass.
    `evidence` keeps every sample of the diff checks, for an HTML report.
    """
    checks = load_checks(config)
    wanted = list(dict.fromkeys([names] if isinstance(names, str) else names)) or list(checks.by_name)
    for name in wanted:
        if name not in checks.by_name:
            raise FoibleError(
                f'there is no check "{name}".', suggestion(name, checks.by_name), file=checks.file
            )
    reports = [
        _run(checks.by_name[name], checks.workspace(name, evidence=evidence, seed=seed, progress=progress))
        for name in wanted
    ]
    share = "" if len(wanted) == len(checks.by_name) else f"{len(wanted)} of "
    return Report(
        command="check",
        title=f"{checks.file}: {share}{counted(len(checks.by_name), 'check')}",
        findings=[finding for report in reports for finding in report.findings],
        checks=reports,
    )


def _run(check: Check, workspace: Workspace) -> Report:
    _logger.info("Checking %s", workspace.name)
    workspace.progress(0, None, workspace.name)
    try:
        with spelled_for("contract"), logging_settings(), workspace.fresh():
            report = check.run(workspace)
    except (Exception, SystemExit) as error:
        report = Report(command=check.kind, findings=[], error=_reason(error))
    report.name = workspace.name
    advise_settings(report)
    _enforce(report, "changed" if check.fail_on == "warning" else check.fail_on)
    return report


def _reason(error: BaseException) -> str:
    if isinstance(error, FoibleError | OSError):
        return str(error)
    if os.environ.get("FOIBLE_DEBUG"):
        _logger.info("%s", "".join(traceback.format_exception(error)))
    return (
        f"crashed with {scrub(repr(error))}\n"
        "This is a bug in foible. Please report it, with the traceback that FOIBLE_DEBUG=1 prints."
    )


def _enforce(report: Report, level: FailOn) -> None:
    report.fail_on = level
    for part in report.checks or ():
        _enforce(part, level)
