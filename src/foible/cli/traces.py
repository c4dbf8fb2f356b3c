"""The commands that get traces to compare: record, import, replay and show."""

import difflib
import logging
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from foible.cli.flags import config_option, takes
from foible.cli.verdict import print_result, wants_colour
from foible.contract import find_contract
from foible.data.files import is_same_file
from foible.errors import FoibleError
from foible.messages.escaping import defuse_log_commands, printable
from foible.messages.phrases import command_line, counted, dollars, duration, one_line
from foible.messages.progress import progress_bar
from foible.settings.agent import RecordSettings
from foible.settings.traces import ImportSettings, ReplaySettings
from foible.trace.credentials import scrub
from foible.trace.events import Event, LlmCall, Request, ToolCall
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Run

if TYPE_CHECKING:
    from foible.record.open_runs import Listener
    from foible.record.options import RecordOptions
    from foible.record.summary import Summary

_SHORT = 300
_MARGIN = 10
_COLOURS = {"user": "cyan", "call": "yellow", "reply": "green", "error": "red", "failed": "red"}
_log = logging.getLogger(__name__)


@click.command("record", context_settings={"allow_interspersed_args": False})
@takes(RecordSettings)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def record_command(settings: RecordSettings) -> int:
    """Record an agent's model calls through a proxy on this machine.

    With a COMMAND, runs it with every SDK's base URL pointing at the proxy. Without one, serves until
    Ctrl-C.
    """
    from foible.ask.spend import Spend
    from foible.contract.model import load_contract
    from foible.record.options import DEFAULT_PORT, RecordOptions
    from foible.workflows.agent import Agent

    agent, out = settings.command, Path(settings.out)
    contract = load_contract(settings.config)
    for name, check in contract.checks.items():
        baseline = (check.model_extra or {}).get("baseline")
        if (
            baseline
            and out.exists()
            and is_same_file(out, Path(settings.config or "").parent / str(baseline))
        ):
            raise FoibleError(
                f"this is the baseline of {name}, and runs that nobody compared would be added to it.",
                "Run foible check and foible accept, or name another file.",
                file=out,
            )
    options = RecordOptions(
        port=DEFAULT_PORT if settings.port is None and not agent else settings.port,
        run=settings.run or None,
        target=settings.target,
        model=settings.model,
        redact=(*contract.redact, *settings.redact),
        prices={**settings.price, **contract.price_list(), **settings.price},
        error_pattern=contract.error_pattern,
        sees_restarts=bool(agent),
        meter=None if settings.max_cost is None else Spend(settings.max_cost),
    )
    # A script's shell starts its background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Only to a terminal: a pipe that nobody reads would fill up and stall the proxy.
    listener = _show_call if sys.stderr.isatty() else None
    if agent:
        with progress_bar("record" if settings.scenarios else "") as progress:
            shown = None if settings.scenarios else listener
            runner = Agent(settings, out, options, progress=progress, listener=shown, shows_output=True)
            summary = runner.record(settings.repeat or 1)
    else:
        summary = _serve(out, options, listener)
    for rule in filter(set(settings.redact).__contains__, summary.unused_rules):
        _log.warning(
            "--redact %s hid nothing. A field is one word, without its path; anything else is a pattern.",
            printable(rule),
        )
    _log.info("%s", summary.describe())
    return 0


def _serve(out: Path, options: "RecordOptions", listener: "Listener | None") -> "Summary":
    from foible.data.processes import termination_as_interrupt
    from foible.record.recording import Recording

    with (
        termination_as_interrupt(),
        Recording(out, options, listener=listener) as recording,
        suppress(KeyboardInterrupt),
    ):
        _log.info("Recording to %s until Ctrl-C. Give the agent the variable for its SDK:", out)
        click.echo(f"OPENAI_BASE_URL={recording.url}/v1")
        for variable in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
            click.echo(f"{variable}={recording.url}")
        for vendor, url in ({} if options.target else recording.upstreams.configured).items():
            _log.info("Requests for %s go to %s, as the environment says.", vendor, scrub(url))
        while True:
            time.sleep(0.2)
    recording.summary.require_usable()
    return recording.summary


def _show_call(run_id: str, events: Sequence[Event]) -> None:
    call = next(event for event in events if isinstance(event, LlmCall))
    tools = ", ".join(event.name for event in events if isinstance(event, ToolCall))
    outcome = "failed" if call.error else f"calls {tools}" if tools else "replies"
    _log.info("  %s", printable(one_line(f"{run_id}: {call.model} {outcome}")))


@click.command("import")
@click.argument("export", metavar="FILE", type=click.Path(path_type=Path))
@takes(ImportSettings)
def import_command(settings: ImportSettings) -> None:
    """Turn a tracing tool's export, or a chat log, into a trace.

    FILE comes from Langfuse, LangSmith, MLflow, Braintrust or OpenTelemetry, or has one conversation a line.
    It is JSON, JSON Lines or CSV, plain or gzipped, or Parquet, or a folder of such files.
    """
    from foible.workflows.import_export import import_export

    with progress_bar(f"Importing {Path(settings.export).name}") as progress:
        summary = import_export(replace(settings, progress=progress))
    counts = ((summary.runs, "run"), (summary.llm_calls, "llm call"), (summary.tool_calls, "tool call"))
    totals = ", ".join(counted(*count) for count in counts)
    print_result(printable(f"imported {totals} from {summary.format} to {summary.path}"))


@click.command("replay")
@click.argument("trace", type=click.Path(path_type=Path))
@takes(ReplaySettings)
def replay_command(settings: ReplaySettings) -> int:
    """Send the requests in TRACE to another model.

    No agent is started and no tool runs: at each step the new model sees the recorded history. With
    --follow it goes its own way, and its tool calls are answered from the recorded results.
    """
    from foible.workflows.replay import replay

    with progress_bar("Replaying") as progress:
        summary = replay(replace(settings, progress=progress))
    work = f"{counted(summary.calls, 'call')} to {settings.model} for {counted(summary.runs, 'run')}"
    cost = None if summary.cost_usd is None else dollars(summary.cost_usd)
    if settings.dry_run:
        estimate = f", about {cost} at the recorded token counts" if cost else ""
        click.echo(printable(f"Would make {'about ' * settings.follow}{work}{estimate}. Nothing was sent."))
    else:
        compare = command_line("foible", "diff", str(settings.trace), str(summary.path))
        spend = f" The replay cost {cost}." if cost else ""
        if summary.unfinished:
            spend += f" {counted(summary.unfinished, 'run')} could not be followed to the end."
        click.echo(printable(f"Made {work}.{spend}\nCompare:  {compare}"), err=True)
    return 0


@click.command("show")
@click.argument("path", metavar="TRACE")
@click.option("--run", "name", metavar="NAME", help="Only this scenario, or this one sample of it (NAME#2).")
@click.option("--full", is_flag=True, help="Print long tool results and system prompts whole.")
@config_option
def show_command(path: str, name: str | None, full: bool, config: Path | None) -> int:
    """Print a trace as readable conversations."""
    trace = read_trace(path)
    if contract := find_contract(config):
        from foible.contract.model import load_contract

        # The trace may be older than a rule.
        if redactor := Redactor(load_contract(contract).redact):
            trace.runs = redactor.runs(trace.runs)
    for note in trace.notes:
        click.echo(f"note: {printable(note)}", err=True)
    if not trace.runs:
        raise FoibleError("this trace holds no runs.", "foible record --out FILE writes a trace.", file=path)
    runs = [run for run in trace.runs if name in (None, run.id, run.scenario)]
    if not runs:
        nearest = difflib.get_close_matches(name or "", trace.scenarios(), n=5, cutoff=0)
        raise FoibleError(
            f"no scenario is named {name}.", f"The nearest are: {', '.join(nearest)}.", file=path
        )
    for run in runs:
        print_result(_conversation(run, colour=wants_colour(), full=full))
    return 0


def _conversation(run: Run, *, colour: bool, full: bool) -> str:
    heading = printable(one_line(run.id, 1000))
    facts = [f"{key} {run.meta[key]}" for key in ("label", "model", "reward") if key in run.meta]
    lines = [
        f"{click.style(heading, bold=True) if colour else heading}  {printable(one_line(', '.join(facts)))}"
    ]
    for speaker, text in _turns(run, full):
        label = f"  {speaker}".ljust(_MARGIN)
        if colour:
            label = click.style(label, fg=_COLOURS.get(speaker), dim=speaker not in _COLOURS)
        lines.append(label + printable(text).strip().replace("\n", "\n" + " " * _MARGIN))
    return defuse_log_commands("\n".join(line.rstrip() for line in lines)) + "\n"


def _turns(run: Run, full: bool) -> Iterator[tuple[str, str]]:
    from foible.diff.judge import event_lines
    from foible.wire.setup import system_prompt

    request = next((event for event in run.events if type(event) is Request), None)
    if request and (system := system_prompt(request.setup or {}, request.messages)):
        yield "system", system if full else one_line(system, _SHORT)
    for event in run.events:
        if type(event) is LlmCall:
            yield "model", ", ".join(_usage(event))
            if event.error:
                yield "error", event.error
        for speaker, text in event_lines(event):
            yield speaker, one_line(text, _SHORT) if speaker == "result" and not full else text
    if run.error:
        yield "failed", run.error


def _usage(call: LlmCall) -> Iterator[str]:
    yield call.model
    if call.latency_ms is not None:
        yield duration(call.latency_ms)
    for direction, count in (("in", call.tokens.input), ("out", call.tokens.output)) if call.tokens else ():
        if count is not None:
            yield f"{count:,} tokens {direction}"
    if call.cost_usd is not None:
        yield dollars(call.cost_usd)
    if call.refused:
        yield "refused"
