"""Sample an agent, or a file of prompts, with its own model and with others, and compare them."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, product
from math import inf
from pathlib import Path

from msgspec import structs

from foible.ask.backend import CostLimitReached
from foible.ask.model import Model
from foible.ask.resume import REUSED, Earlier, began_at
from foible.ask.session import fields_for
from foible.ask.spend import Spend
from foible.contract.model import load_contract
from foible.contract.workspace import Compared, last_compared, remember, stopped_before
from foible.data.files import CODE, edited_since, is_same_file
from foible.diff.net import check_column, is_critical
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, moment, one_line
from foible.messages.spelling import setting
from foible.outcome.tools import matches
from foible.record.options import RecordOptions
from foible.record.scenarios import Scenario
from foible.render import net_text
from foible.render.wording import verdict_word
from foible.report import WHOLE_SUITE, Report, Table, note_unread
from foible.rules import Rules
from foible.settings.swap import SwapSettings
from foible.stats.net import in_random_order
from foible.trace.redact import Redactor
from foible.trace.run import Run, Trace, steps_of
from foible.wire import APIS, is_replaced, split_model
from foible.wire.errors import is_providers_trouble
from foible.wire.prices import price_list
from foible.workflows.agent import Agent, Prompted
from foible.workflows.checks.base import copy_redacted, read_runs, read_side
from foible.workflows.diff import check_baseline, diff, rules_of
from foible.workflows.jobs import public_function
from foible.workflows.playback import reusable_runs, unchanged_runs
from foible.workflows.sides import (
    FAILED,
    LATER_TURN,
    Side,
    compared_of,
    describe_plan,
    is_missing_data,
    names_in,
    read_state,
    require_known,
    reuse_note,
    row_of,
    settle,
    with_failed,
)
from foible.workflows.swap.folder import Folder

_COLUMNS = ["Model", "Verdict", "Net change", "95% interval", "Better", "Worse", "Open", "Cost a run", "p95"]
_OUTPUTS = (".jsonl", ".log", ".pyc")
_FIRST_BATCH = 50
_GROWTH = 1.3
"""Of the sample between two looks at the margin. Each look costs a diff."""
_logger = logging.getLogger(__name__)


def swap(settings: SwapSettings) -> Report:
    """Record `command` as it is and with its model rewritten to `to`, then diff. Its tools really run.

    With `model` and `scenarios` in place of a command, foible asks both models itself. With several in `to`,
    the report has one of `checks` for each. A given `baseline` is only read: the model that made it may be
    gone, so reruns add to the new side alone.
    """
    job = _Swap(settings)
    if settings.dry_run:
        return Report.of_dry_run("swap", job.plan())
    with job.resumable():
        if len(job.new) == 1:
            return job.compare(*next(iter(job.new.items())))
        reports = [job.compare_one_of_several(*each) for each in job.new.items()]
        return _side_by_side(reports, str(job.folder.before))


swap_model = public_function("swap_model", SwapSettings, swap)


class _Swap:
    def __init__(self, settings: SwapSettings) -> None:
        if settings.new_key_env and not os.environ.get(settings.new_key_env):
            raise FoibleError(
                "the variable named for the new key is not set.", "Give the variable's name, not the key."
            )
        self._rules = rules_of(settings)
        listed = load_contract(settings.config).price_list() if settings.config else {}
        self._prices = {**listed, **price_list(settings.price)}
        self._settings = replace(settings, price=self._prices or None)
        self._spend = Spend(settings.max_cost)
        labels = [Model.of(each).label if each else "" for each in settings.candidates]
        labels = [f"{label} ({n})" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]
        self.folder = Folder(settings, labels, self._rules.redact)
        self._stopped = stopped_before(last_compared())
        self._only = with_failed(settings.only, self._stopped)
        old, *new = self._make_sides()
        self._old = None if settings.baseline else old
        self.new = dict(zip(labels, new, strict=True))
        self._sides = [*filter(None, [self._old]), *new]
        if old.scenarios is not None:
            require_known(settings.only, rows := {each.name for each in old.scenarios} | old.in_other_shards)
            if settings.by:
                check_column(settings.by, (each.columns for each in old.scenarios))
            # What stopped the last run may go by another name now.
            if FAILED in settings.only and not set(self._stopped) <= rows:
                self._only = [WHOLE_SUITE]
        for side in self._sides:
            side.select(self._only)
            side.earlier = Earlier(self.folder.earlier(side.out))
        self._compared: list[Compared] = []
        self._has_baseline = False
        self._resumed: dict[Side, list[str]] = {}
        """What to say of the runs that each side already held."""

    def _make_sides(self) -> list[Side]:
        settings, paths = self._settings, [self.folder.before, *self.folder.after]
        if not settings.command:
            models = [replace(model, price=self._prices or model.price) for model in _models(settings)]
            redact = self._rules.redact
            sides: list[Side] = [
                Prompted(settings, *each, redact, self._spend) for each in zip(paths, models, strict=True)
            ]
            # Before the old model is paid for.
            for model, scenario in product(models[1:], sides[0].scenarios or ()):
                fields_for(model, scenario.settings, scenario.name)
            return sides
        as_is = RecordOptions(
            target=settings.target,
            redact=self._rules.redact,
            prices=self._prices,
            error_pattern=self._rules.error_pattern,
            meter=None if self._spend.limit is None else self._spend,
        )
        swapped = structs.replace(
            as_is,
            replace=settings.replace,
            model_target=settings.new_target,
            model_key_variable=settings.new_key_env,
        )
        options = [as_is, *(structs.replace(swapped, model=to) for to in settings.candidates)]
        return [
            Agent(settings, *each, progress=settings.progress) for each in zip(paths, options, strict=True)
        ]

    def plan(self) -> str:
        settings = self._settings
        self.folder.check_unmixed()
        own = Model.of(settings.model).label if settings.model else None
        sides = list(zip(self._sides, [*([own] if self._old else []), *self.new], strict=True))
        if settings.margin is not None:
            settings = replace(settings, max_repeat=settings.repeat)
        lines = [describe_plan(settings, sides, self.folder.before, self._prices)]
        if settings.margin is not None and settings.scenarios:
            lines.append("That is the most: it stops as soon as the margin's question is settled.")
        if any(side.earlier.traces for side in self._sides):
            lines.append("Runs that an earlier swap paid for are reused where their requests are the same.")
        return "\n".join([*lines, "Nothing was run or sent."])

    @contextmanager
    def resumable(self) -> Iterator[None]:
        settings = self._settings
        hint = (
            f"What was recorded is kept in {self.folder.path}: {setting('resume', True)} goes on from there."
        )
        with self.folder.held():
            for side in self._sides:
                for run in (run for run in side.stored() if REUSED not in run.meta):
                    self._spend.add_stored(str(run.meta.get("model")), run.llm_calls)
                side.keep_state()
                if isinstance(side, Agent):
                    side.drop_cut_off_runs()
            if settings.command:
                self._warn_of_tools()
            # Until this swap has a verdict, all that it was asked is open.
            remember(self._with_all_open(last_compared()))
            try:
                yield
            except (CostLimitReached, KeyboardInterrupt) as error:
                if isinstance(error, KeyboardInterrupt):
                    _logger.info(hint)
                elif "goes on from there" not in str(error):
                    error.args = (f"{error}\n{hint}",)
                raise
            is_whole = len(self._compared) == len(self.new)
            compared = self._compared if is_whole else self._with_all_open(self._compared)
            remember(compared, self.folder.path)
            remember(compared)

    def _with_all_open(self, compared: list[Compared]) -> list[Compared]:
        asked = self._only or [WHOLE_SUITE]
        return [structs.replace(each, stopped=sorted({*each.stopped, *asked})) for each in compared]

    def _warn_of_tools(self) -> None:
        settings = self._settings
        most = max(settings.repeat, settings.max_repeat)
        _logger.warning(
            "the agent's tools really run: %s%s%s.",
            counted(settings.repeat, "time"),
            " with each model" * (len(self._sides) > 1),
            f", and up to {most} to settle unconfirmed findings" * (settings.margin is None),
        )

    def compare(self, model: str, new: Side) -> Report:
        settings = self._settings
        among = None
        if settings.margin is not None and new.scenarios:
            report, among = self._until_settled(model, new, new.scenarios)
        else:
            self._fill(model, new)
            report = settle(
                lambda rerun: self._diff(new, rerun=rerun),
                partial(self._rerun, new),
                samples=settings.repeat,
                limit=settings.max_repeat,
                stored=new.samples() if settings.resume else None,
            )
        report.command = "swap"
        report.fail_on = settings.fail_on or report.fail_on
        report.notes += _notes_on(new, model, settings.replace)
        report.notes += [note for side in (self._old, new) if side for note in self._resumed.get(side, ())]
        if self._old and (reused := sum(REUSED in run.meta for run in self._old.stored())):
            report.notes.append(f"{reuse_note(reused, 'old')} {setting('fresh', True)} makes them again.")
        new.add_gaps(report, settings.allow_unrecorded, among)
        if self._old and not report.error:
            report.add_unchecked(gap for gap in self._old.unchecked(settings.allow_unrecorded) if gap.blocks)
        name = model if len(self.new) > 1 else ""
        between = replace(self._last_diff, before=self._redacted_baseline())
        self._compared.append(compared_of(name, between, new, report, self._stopped))
        return report

    def compare_one_of_several(self, model: str, new: Side) -> Report:
        """One model that cannot be reached does not cost the others their verdicts."""
        try:
            report = self.compare(model, new)
        except FoibleError as error:
            if isinstance(error, CostLimitReached) or not self._has_baseline:
                raise
            report = Report(command="swap", findings=[], error=str(error))
        report.name = model
        return report

    def _until_settled(
        self, model: str, new: Side, scenarios: list[Scenario]
    ) -> tuple[Report, set[str] | None]:
        """Also returns the scenarios that were run, unless that is all of them."""
        # Where each turn is compared under its own name, each is a part of the suite.
        has_parts = not (self._settings.command or self._settings.user)
        later = (f"{each.name}{LATER_TURN}{n + 1}" for each in scenarios for n in range(1, len(each.turns)))
        # An edit draws the order anew, or mending only what the last swap showed would make its sample clean.
        names = [*(each.name for each in scenarios), *(later if has_parts else ())]
        suite = in_random_order(names, self.folder.edition)
        # No estimate excuses one of these, so there is no pass until all of them have run.
        required = {each.name for each in scenarios if _must_run(each, self._rules)}
        size, extra = _FIRST_BATCH, set[str]()
        while len(among := {*map(row_of, suite[:size]), *extra}) < len(scenarios):
            self._fill(model, new, among)
            report = self._diff(new, among, suite=suite)
            if report.verdict in ("fail", "error") or (report.verdict == "pass" and required <= among):
                shown = f"{len(among):,} of {len(scenarios):,} scenarios"
                report.notes.append(f"Stopped after {shown}, taken in random order.")
                return report, among
            if report.verdict == "pass":
                extra = required
            else:
                size = round(size * _GROWTH)
        self._fill(model, new)
        return self._diff(new), None

    def _rerun(self, new: Side, total: int, scenarios: list[str]) -> None:
        for side in filter(None, [self._old, new]):
            side.fill(total, scenarios)

    def _diff(self, new: Side, among: Collection[str] | None = None, **more: object) -> Report:
        before = self.folder.before
        scenarios = new.to_compare(before, new.out, among=among)
        self._last_diff = self._settings.between(before, new.out, self._rules, scenarios, **more)
        return diff(self._last_diff, self._spend)

    def _fill(self, model: str, new: Side, among: Collection[str] | None = None) -> None:
        settings, before = self._settings, self.folder.before
        if self._old:
            self._fill_side(self._old, "the baseline", among)
        if not self._has_baseline:
            if self._old:
                _check_replaced(self._old, None, settings.replace)
            check_baseline(before)
            self._has_baseline = True
        if self._only and new.scenarios is None:
            require_known(settings.only, known := names_in(before))
            new.select(self._only, known)
        new.hide_as(before)
        self._fill_side(new, f"with {model}", among)
        _check_replaced(new, model, settings.replace)
        _check_reached(new, model)

    def _fill_side(self, side: Side, what: str, among: Collection[str] | None) -> None:
        if side not in self._resumed:
            self._resumed[side] = self._resume(side)
        if not (side.out.exists() and side.out.stat().st_size):
            _logger.info("Recording %s into %s", what, side.out)
            if isinstance(side, Agent) and not self._settings.user:
                self._reuse(side)
        side.fill(self._settings.repeat, among)

    def _resume(self, side: Side) -> list[str]:
        """Drop the stored runs that the agent would no longer make, and say what stays."""

        def held() -> list[Run]:
            runs = (run for run in side.stored() if not is_missing_data(run))
            return [run for run in runs if side.scenarios is None or side.covers(run.scenario)]

        if not (runs := held()):
            return []
        which, notes = "old" if side is self._old else "new", []
        since = began_at(runs, side.out)
        if isinstance(side, Agent):
            paid = Trace("", runs).scenarios()
            same = unchanged_runs(paid, side, self.folder.path, Redactor(side.redact), resumes=True)
            if changed := paid.keys() - {run.scenario for run in same}:
                side.forget(changed)
                names = listed(sorted(changed), 5)
                notes.append(f"Ran the {which} side again where the agent no longer does as it did: {names}.")
        elif isinstance(side, Prompted) and (edited := self._edited_application(side, since)):
            side.forget({run.scenario for run in side.stored()})
            notes.append(f"Asked the {which} side again, since {edited} was edited.")
        if runs := held():
            notes.append(f"Kept {counted(len(runs), 'run')} of the {which} side, begun at {moment(since)}.")
            notes[-1] += " They cannot show a later change at the provider." * (side is not self._old)
        return notes

    def _edited_application(self, side: Prompted, since: float) -> Path | None:
        """Its requests cannot be seen, so only its files can show that it would answer otherwise."""
        if not side.model.is_users_own:
            return None
        code = (file for file in edited_since(since) if file.suffix in CODE)
        # It may have written any other file itself, while it ran.
        others = (
            file
            for file in edited_since(side.out.stat().st_mtime)
            if file.suffix not in _OUTPUTS and file.resolve().parent != self.folder.path.resolve()
            if not is_same_file(file, self._settings.scenarios or "")
        )
        return next(chain(code, others), None)

    def _reuse(self, side: Agent) -> None:
        """An agent shows its requests only by making them, so each scenario is played once."""
        repeat, paid = self._settings.repeat, dict[str, list[Run]]()
        for trace in side.earlier.traces:
            if not any(route.is_model_call for route, _ in read_state(trace).unrecorded):
                paid = side.reusable(read_runs(trace), repeat) | paid
                # What another swap lost is no gap in this one.
                note_unread(trace, ())
        if runs := reusable_runs(paid, side, self.folder.path, Redactor(side.redact)):
            side.start_from(runs, repeat)

    def _redacted_baseline(self) -> Path:
        """A review is not told the rules of redaction, which may be secrets themselves."""
        if not (self._settings.baseline and self._rules.redact):
            return self.folder.before
        copy = self.folder.path / "redacted-baseline.jsonl"
        return copy_redacted(read_side(self.folder.before), Redactor(self._sides[0].redact), copy)


def _must_run(scenario: Scenario, rules: Rules) -> bool:
    is_ruled = matches(scenario.name, rules.named_scenarios()) or any(
        tool.only_after for tool in rules.tools.values()
    )
    return is_ruled or is_critical(scenario.columns)


def _models(settings: SwapSettings) -> list[Model]:
    """The old model's server and key go with a new one only if the provider is the same."""
    old = settings.applied_to(settings.model or settings.candidates[0])
    models = [old]
    for candidate in settings.candidates:
        own, new = Model.of(candidate), settings.applied_to(candidate)
        server = own if own.base_url or new.provider != old.provider else old
        new = replace(new, base_url=server.base_url, key_variable=settings.new_key_env or server.key_variable)
        models.append(new.moved_to(settings.new_target, settings.new_key_env) if settings.new_target else new)
    return models


def _calls_by_model(side: Side) -> dict[str, list[str]]:
    """The error of each call, or "", by the model that was asked. A reply may name it otherwise."""
    calls: dict[str, list[str]] = {}
    for step in (step for run in side.stored() for step in steps_of(run)):
        if (request := step.request) and (name := APIS[request.api].model_of(request.path, request.setup)):
            calls.setdefault(name.removeprefix("models/"), []).append(step.call.error or "")
    return calls


def _bare(model: str) -> str:
    return split_model(model)[1].removeprefix("models/")


def _check_replaced(side: Side, model: str | None, replace: str | None) -> None:
    """By the trace too, so that a resume which runs nothing comes to the same end."""
    if not isinstance(side, Agent):
        return
    stored = _calls_by_model(side).keys()
    if model and _bare(model) in stored:
        return
    if not (models := side.models or set(stored)):
        raise FoibleError(
            "the agent's requests name no model, so there is nothing to replace.",
            "Have it name one. Or change the model yourself between two runs of foible record, and diff.",
        )
    if replace and not any(is_replaced(each, replace) for each in (*models, *stored)):
        raise FoibleError(
            f"the agent never asks for {replace}, so there is nothing to replace.",
            f"Give {setting('replace')} one of: {', '.join(sorted(models))}.",
        )


def _check_reached(side: Side, model: str) -> None:
    """A wrong name or key, a spent quota or a dead server says nothing about how the model behaves."""
    errors = _calls_by_model(side).get(_bare(model)) if isinstance(side, Agent) else None
    if errors and all(is_providers_trouble(error, ever_answered=False) for error in errors):
        raise FoibleError(
            f"{model} answered no request: {one_line(errors[0], 300)}",
            "Check the model's name, the key, its quota and the target.",
        )


def _notes_on(side: Side, model: str, replace: str | None) -> list[str]:
    models = side.models if isinstance(side, Agent) else set()
    if len(models) > 1 and not replace:
        return [f"Every model was replaced: {', '.join(sorted(models))}. {setting('replace')} chooses one."]
    if models and models == {split_model(model)[1]}:
        return [f"The agent already asks for {model}, so this compares the model with itself."]
    return []


def _side_by_side(reports: list[Report], baseline: str) -> Report:
    """The reports of several new models, ranked by their net change."""
    ranked = sorted(reports, key=_rank)
    old = [run.before for report in reports for run in report.runs or () if run.before]
    models = ", ".join(sorted({model for stats in old for model in stats.models})) or baseline
    usage = net_text.usage_cells(ranked[0].net.before if ranked[0].net else None)
    rows = [*map(_row, ranked), [f"{models} (baseline)", *[""] * 6, usage[0], usage[3]]]
    return Report(
        command="swap",
        title=f"{baseline} against {counted(len(reports), 'candidate')}",
        findings=[finding for report in reports for finding in report.findings],
        checks=reports,
        tables=[Table("Candidates", _COLUMNS, rows)],
    )


def _rank(report: Report) -> tuple[float, float]:
    """Where no ruling tells them apart, the one with less left open comes first."""
    return (-report.net.estimate, -report.net.low) if report.net and not report.error else (inf, inf)


def _row(report: Report) -> list[str]:
    cells = [report.name, verdict_word(report).lower()]
    if not report.net:
        return cells + [""] * 7
    estimate, interval, _, *counts = net_text.outcome_cells(report.net)
    cost, _, _, p95 = net_text.usage_cells(report.net.after)
    return [*cells, estimate, interval, *counts, cost, p95]
