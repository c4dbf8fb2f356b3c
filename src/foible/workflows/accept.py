"""Make the last run of checks, or the new side of a swap, their baseline."""

import dataclasses
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from foible.contract import refuse_in_ci
from foible.contract.baseline import Update
from foible.contract.stable import stabilise
from foible.contract.workspace import (
    Compared,
    Workspace,
    accepting,
    baselines_of,
    compared_in,
    note_baseline,
    stamp_of,
    was_passed_over,
)
from foible.data.files import CODE, edited_since, reading, write_atomically
from foible.errors import FoibleError
from foible.messages.phrases import counted, suggestion
from foible.report import Report
from foible.trace.read import StrPath
from foible.trace.run import Run
from foible.workflows.checks import Checks, load_checks
from foible.workflows.checks.base import Check, plan_acceptance
from foible.workflows.sides import names_in

_PROMPTS = (".txt", ".md", ".json", ".yaml", ".yml", ".toml", ".csv")
_DAY = 24 * 3600
_logger = logging.getLogger(__name__)

Selection = dict[str, set[str] | None]
"""By check, the scenarios to accept. None is all of them."""


def accept(
    config: StrPath | None,
    names: Sequence[str] = (),
    *,
    rewrite: bool = False,
    ruled: bool = False,
    swap: StrPath | None = None,
    agrees: Callable[[dict[str, Update]], bool] = lambda _: True,
) -> dict[str, Update]:
    """By check, how its baseline changes. A name is a check, a scenario or CHECK/SCENARIO.

    `swap` is a swap's folder, or one of its new traces, to take in place of the last run. With `ruled`, only
    the scenarios that are better or the same are taken. Nothing is written unless `agrees` does.
    """
    refuse_in_ci()
    checks = load_checks(config)
    with accepting(checks.file.parent):
        result = _swapped(Path(swap)) if swap else None
        selection = _selection(checks, names, result)
        stamps = {path: stamp_of(path) for path in (_baseline(checks, name) for name in selection)}
        updates = {
            name: _plan(checks, name, only, result, rewrite, ruled) for name, only in selection.items()
        }
        if agrees(updates):
            needed = {update.path: update.content for update in updates.values() if update.is_needed}
            # The lock does not hold off git, an editor, or the contract of another folder.
            for path in (path for path in needed if stamp_of(path) != stamps[path]):
                raise FoibleError(
                    "this changed while it was being accepted, so nothing was written.",
                    "Accept again.",
                    file=path,
                )
            write_atomically(needed)
            for name in (name for name, update in updates.items() if update.is_needed):
                if baselines_of(folder := _folder(checks, name, result)):
                    note_baseline(folder, updates[name].path)
    return updates


def _folder(checks: Checks, name: str, swap: Compared | None) -> Path:
    return Path(swap.after).parent if swap else checks.workspace(name).folder


def _swapped(path: Path) -> Compared:
    compared = compared_in(path if path.is_dir() else path.parent)
    found = [each for each in compared if path.is_dir() or Path(each.after).name == path.name]
    if not found:
        raise FoibleError("no finished swap has its result here.", "Name a swap's folder.", file=path)
    if len(found) > 1:
        traces = " or ".join(str(path / Path(each.after).name) for each in found)
        raise FoibleError("this swap has several candidates.", f"Name the trace of one: {traces}.", file=path)
    # The folder may have come from another machine.
    folder = path if path.is_dir() else path.parent
    return replace(found[0], after=str(folder / Path(found[0].after).name))


def _selection(checks: Checks, names: Sequence[str], swap: Compared | None) -> Selection:
    obstacles = {name: _obstacle(checks, name, swap) for name in checks.by_name}
    if not (names or swap):
        obstacles = {name: obstacle or _left_behind(checks, name) for name, obstacle in obstacles.items()}
    ready = [name for name, obstacle in obstacles.items() if not obstacle]
    blocked = [name for name in names if obstacles.get(name)] if ready else names or list(obstacles)
    if blocked:
        reasons = [f"{name} {obstacles[name]}" for name in blocked if name in obstacles]
        raise FoibleError("there is nothing to accept.", "\n".join(reasons) or "Run foible check first.")
    if not names:
        for name, obstacle in obstacles.items():
            if obstacle and checks.by_name[name].baseline and not swap:
                _logger.warning("%s %s", name, obstacle)
    selection = _select(checks, ready, names, swap) if names else dict.fromkeys(ready)
    if swap and len(selection) > 1:
        raise FoibleError(
            "a swap's result is the baseline of one check.", f"Name it: {' or '.join(selection)}."
        )
    _refuse_shared_baselines(checks, selection)
    return selection


def _obstacle(checks: Checks, name: str, swap: Compared | None) -> str | None:
    baseline = checks.by_name[name].baseline
    if baseline is None:
        return "has no `baseline` in the contract."
    if baseline.is_dir() or baseline.suffix.lower() != ".jsonl":
        return f"has the baseline {baseline}, and only a .jsonl file can be written."
    if swap and checks.by_name[name].kind != "diff":
        return "is not a diff check."
    if not (swap or checks.workspace(name).is_complete):
        return "has no finished run of all its scenarios. Run foible check first, and not on one shard."
    known = baselines_of(_folder(checks, name, swap))
    if known and baseline.exists() and stamp_of(baseline) not in known:
        again = "swap with this contract" if swap else "check"
        return f"has a baseline that changed after this run, which would undo that. Run foible {again} again."
    return None


def _left_behind(checks: Checks, name: str) -> str | None:
    """A run that a later `check` passed over may be of an edit that was since taken back."""
    if not was_passed_over(home := checks.file.parent, name):
        return None
    for file in edited_since(checks.workspace(name).completed_at, home):
        if file.suffix in CODE + _PROMPTS:
            return f"was no part of the last check, and {file} was edited since it ran. Name it, or run it."
    return None


def _select(checks: Checks, ready: list[str], names: Sequence[str], swap: Compared | None) -> Selection:
    selection: Selection = {name: None for name in names if name in ready}
    others = [name for name in names if name not in ready]
    places = _scenario_places(checks, ready, swap) if others else {}
    for name in others:
        if name not in places:
            raise FoibleError(
                f'no check or scenario is named "{name}".',
                suggestion(name, [*ready, *places]),
                file=checks.file,
            )
        if len(places[name]) > 1:
            choices = " or ".join(f"{check}/{scenario}" for check, scenario in places[name])
            raise FoibleError(f'several checks have the scenario "{name}".', f"Write {choices}.")
        [(check, scenario)] = places[name]
        if (only := selection.setdefault(check, set())) is not None:
            only.add(scenario)
    return selection


def _scenario_places(
    checks: Checks, ready: list[str], swap: Compared | None
) -> dict[str, list[tuple[str, str]]]:
    """For each way to name a scenario, the checks and scenarios that it could mean."""
    places: dict[str, list[tuple[str, str]]] = {}
    for name in ready:
        check, workspace = checks.by_name[name], checks.workspace(name)
        files = [
            file
            for file in (Path(swap.after) if swap else workspace.last_run, check.baseline)
            if file and file.exists()
        ]
        for scenario in stabilise([run for file in files for run in check.read(file)], workspace.redactor):
            for spelling in (scenario, f"{name}/{scenario}"):
                places.setdefault(spelling, []).append((name, scenario))
    return places


def _refuse_shared_baselines(checks: Checks, names: Iterable[str]) -> None:
    owners: dict[Path, str] = {}
    for name in names:
        baseline = _baseline(checks, name)
        if (other := owners.setdefault(baseline.resolve(), name)) != name:
            raise FoibleError(
                f"this is the baseline of both {other} and {name}.",
                f"Name the one whose run it should hold: {checks.workspace(other).accept_command}",
                file=baseline,
            )


def _plan(
    checks: Checks, name: str, only: set[str] | None, swap: Compared | None, rewrite: bool, ruled: bool
) -> Update:
    check, workspace, baseline = checks.by_name[name], checks.workspace(name), _baseline(checks, name)
    with workspace.held():
        # A check may have begun since it was selected.
        if obstacle := _obstacle(checks, name, swap):
            raise FoibleError(f"{name} {obstacle}")
        workspace.folder.mkdir(exist_ok=True)
        run = Path(swap.after) if swap else workspace.last_run
        made = _made_at(run) if swap else workspace.completed_at
        if (days := int((time.time() - made) / _DAY)) > 0:
            _logger.warning(
                "%s last ran %s ago, so that run may not be today's code.", name, counted(days, "day")
            )
        compared = swap or next(iter(compared_in(workspace.folder)), Compared(name, str(baseline), str(run)))
        if swap and swap.suite and baseline.exists() and only is None and not ruled:
            raise FoibleError(
                "this swap stopped early, so the baseline would hold runs of two models.",
                "Put the new model in the contract, run foible check, and accept that.",
                file=run.parent,
            )
        if swap and baseline.exists():
            _require_same_application(name, check.read(baseline), check.read(run), run.parent)
            # The swap may have had other scenarios than the check: those that it lacks are not gone.
            compared = replace(swap, scenarios=swap.scenarios or sorted(names_in(run)))
        if compared.scenarios is not None:
            for scenario in sorted((only or set()) - set(compared.scenarios)):
                raise FoibleError(f'"{scenario}" was no part of that run.', "Run it, and accept again.")
            only = set(compared.scenarios) if only is None else only
        if ruled:
            fine = _ruled_fine(check, workspace, compared, run)
            only = fine if only is None else only & fine

        def explain(old: Path) -> Report | None:
            return check.explain(workspace, old, run, compared.scenarios)

        asked = compared.asked or compared.scenarios
        update = plan_acceptance(
            workspace, baseline, run, check.read, explain, only, asked=asked, rewrite=rewrite
        )
        return dataclasses.replace(update, made_at=made)


def _require_same_application(name: str, baseline: list[Run], swapped: list[Run], folder: Path) -> None:
    sources = [{run.meta.get("source") for run in side} for side in (baseline, swapped)]
    if {run.scenario for run in baseline}.isdisjoint(run.scenario for run in swapped):
        cause = f"this swap has no scenario of the check {name}."
    elif sources in ([{"record"}, {"swap"}], [{"swap"}, {"record"}]):
        cause = f"of this swap and the check {name}, one runs a command and the other asks only a model."
    else:
        return
    remedy = "Name the swap of that application. To replace all its scenarios, delete the baseline."
    raise FoibleError(cause, remedy, file=folder)


def _made_at(run: Path) -> float:
    with reading(run):
        return run.stat().st_mtime


def _ruled_fine(check: Check[Any], workspace: Workspace, compared: Compared, run: Path) -> set[str]:
    """By today's rulings, which may be newer than the run, and by what its judge said."""
    before = Path(compared.before)
    report = check.explain(workspace, before, run, compared.scenarios) if before.exists() else None
    if not report:
        return set()
    fine, others, recorded = set[str](), set[str](), report.recorded_names()
    for each in report.runs or ():
        is_judged = each.run in compared.judged_fine and each.outcome != "worse"
        is_fine = each.after and (each.outcome in ("same", "better") or is_judged)
        (fine if is_fine else others).update(recorded(each.run))
    return fine - others


def _baseline(checks: Checks, name: str) -> Path:
    baseline = checks.by_name[name].baseline
    assert baseline, "a check without one is never selected"
    return baseline
