"""Run an agent with its own model and with another, and compare the two."""

import logging
import os
import re
from pathlib import Path

from msgspec import structs

from foible.contract.load import load_contract
from foible.errors import FoibleError
from foible.phrases import counted, one_line
from foible.record.model_names import is_replaced, split_model
from foible.record.options import RecordOptions
from foible.report import Report
from foible.settings.agent import SwapSettings
from foible.spelling import setting
from foible.trace.paths import fresh_path
from foible.trace.read import StrPath, read_trace
from foible.trace.steps import steps_of
from foible.wire import APIS
from foible.wire.errors import Cause, cause_of
from foible.workflows.agent import Agent
from foible.workflows.diff import check_baseline, diff, rules_of
from foible.workflows.jobs import public_function
from foible.workflows.settle import settle

logger = logging.getLogger(__name__)


def swap(settings: SwapSettings) -> Report:
    """Record `command` as it is and with its model rewritten to `to`, then diff. Its tools really run.

    A given `baseline` is only read: the model that made it may be gone, so reruns add to the new side alone.
    """
    to, baseline = settings.to, settings.baseline
    repeat, replace, new_key_env = settings.repeat, settings.replace, settings.new_key_env
    rules = rules_of(settings)
    prices = settings.prices or (load_contract(settings.config).price_list() if settings.config else {})
    before, after = _trace_paths(settings.out, baseline)
    as_is = RecordOptions(
        target=settings.target, redact=rules.redact, prices=prices, error_pattern=rules.error_pattern
    )
    swapped = structs.replace(
        as_is, model=to, replace=replace, model_target=settings.new_target, model_key_variable=new_key_env
    )
    if new_key_env and not os.environ.get(new_key_env):
        raise FoibleError(
            "the variable named for the new key is not set.", "Give the variable's name, not the key."
        )
    old = Agent(settings, before, as_is, progress=settings.progress)
    new = Agent(settings, after, swapped, progress=settings.progress)
    most = max(repeat, settings.max_repeat)
    logger.warning(
        "the agent's tools really run: %s%s, and up to %d to settle unconfirmed findings.",
        counted(repeat, "time"),
        "" if baseline else " with each model",
        most,
    )
    if not baseline:
        logger.info("Recording the baseline into %s", before)
        _check_replaced(replace, old.record(repeat).models)
    check_baseline(before)
    logger.info("Recording with %s into %s", to, after)
    models = new.record(repeat).models
    _check_replaced(replace, models)
    _check_reached(to, after)

    def record_more(scenarios: list[str], times: int) -> None:
        for agent in [new] if baseline else [old, new]:
            agent.record(times, scenarios)

    report = settle(
        lambda: diff(settings.between(before, after, rules, new.to_compare(before, after))),
        record_more,
        samples=repeat,
        limit=most,
    )
    report.command = "swap"
    if len(models) > 1 and not replace:
        report.notes.append(
            f"Every model was replaced: {', '.join(sorted(models))}. {setting('replace')} chooses one."
        )
    elif models == {split_model(to)[1]}:
        report.notes.append(f"The agent already asks for {to}, so this compares the model with itself.")
    return report


swap_model = public_function("swap_model", SwapSettings, swap)


def _trace_paths(out: StrPath | None, baseline: StrPath | None) -> tuple[Path, Path]:
    folder = Path(out) if out else fresh_path("swap", suffix="")
    before, after = Path(baseline or folder / "before.jsonl"), folder / "after.jsonl"
    if after.resolve().is_relative_to(before.resolve()):
        raise FoibleError(
            "the new trace would become part of this baseline.",
            f"Give {setting('out')} a folder outside it.",
            file=before,
        )
    for path in [after] if baseline else [before, after]:
        if path.exists() and path.stat().st_size:
            raise FoibleError(
                "this trace is from an earlier swap, whose runs would be mixed with the new ones.",
                f"Give {setting('out')} another folder, or delete it.",
                file=path,
            )
    return before, after


def _check_replaced(replace: str | None, models: set[str]) -> None:
    if not models:
        raise FoibleError(
            "the agent's requests name no model, so there is nothing to replace.",
            "Have it name one. Or change the model yourself between two runs of foible record, and diff.",
        )
    if replace and not any(is_replaced(model, replace) for model in models):
        raise FoibleError(
            f"the agent never asks for {replace}, so there is nothing to replace.",
            f"Give {setting('replace')} one of: {', '.join(sorted(models))}.",
        )


def _check_reached(model: str, trace: Path) -> None:
    """A wrong name or key, a spent quota or a dead server says nothing about how the model behaves."""
    name = split_model(model)[1]
    names = (name, name.removeprefix("models/"))
    # By the request: a reply may name the model otherwise, as with a date.
    errors = [
        step.call.error or ""
        for run in read_trace(trace).runs
        for step in steps_of(run)
        if (request := step.request) and APIS[request.api].model_of(request.path, request.setup) in names
    ]
    if errors and all(map(_is_unreached, errors)):
        raise FoibleError(
            f"{model} answered no request: {one_line(errors[0], 300)}",
            "Check the model's name, the key, its quota and the target.",
        )


def _is_unreached(error: str) -> bool:
    if status := re.match(r"HTTP (\d+)", error):
        return cause_of(int(status[1]), {}, error) not in (Cause.REJECTED, Cause.BLOCKED)
    return error.startswith("no response from")
