"""Run an application on the replies of a trace, and report the requests that the trace does not hold."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from foible.contract.model import Contract, load_contract
from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.record.options import RecordOptions
from foible.record.playback.findings import as_often, findings_of, named, never_opened, not_run, runs_in
from foible.record.playback.logins import made_up_keys
from foible.record.playback.player import NOWHERE, Player
from foible.record.scenarios import with_baseline, with_cells
from foible.report import Report, Unchecked
from foible.settings.agent import AgentSettings, PlaySettings, ScenarioSettings
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Trace
from foible.workflows.agent import Agent
from foible.workflows.jobs import public_function


def play(settings: PlaySettings) -> Report:
    """Run `command` on the replies in `trace`. No provider is called, but its tools really run."""
    trace = read_trace(settings.trace)
    contract = load_contract(settings.config) if settings.config else Contract()
    rules = with_cells((*contract.redact, *settings.redact), settings)
    # The trace may be older than a rule, or hide what no rule does any longer.
    trace.runs, redact = Redactor(rules).runs(trace.runs), with_baseline(rules, settings.trace)
    player = Player(trace.runs, Redactor(redact), ignored=tuple(settings.ignore))
    if not player.apis:
        raise FoibleError(
            "this trace holds no requests, so there is nothing to play.",
            "Make one with foible record. An import has only what the model did.",
            file=settings.trace,
        )
    options = RecordOptions(
        target=NOWHERE, redact=redact, error_pattern=contract.error_pattern, player=player
    )
    with TemporaryDirectory() as folder:
        recording = Path(folder, "played.jsonl")
        scenarios = {name: getattr(settings, name) for name in ScenarioSettings.__dataclass_fields__}
        agent = Agent(
            AgentSettings(settings.command, **scenarios),
            recording,
            options,
            env=made_up_keys(player.apis, os.environ),
            progress=settings.progress,
        )
        with player.excusing(FoibleError):
            agent.record(settings.repeat)
        runs = runs_in(recording)
    changes = findings_of(player, trace, runs)
    for name, same in Trace("", [run for run in runs if run.scenario not in changes]).scenarios().items():
        if finding := never_opened(player, name, len(same)) or as_often(player, name, same):
            changes[name] = finding
    sources = [call for heard in player.heard.values() for call in heard.sources]
    played = {call.run.scenario for call in sources} - changes.keys()
    # A scenario with no model call has only to be run.
    quiet = {run.scenario for run in runs if not player.by_scenario.get(run.scenario)}
    due = trace.scenarios().keys() - changes.keys() - quiet
    missing = {
        name: finding for name in sorted(due) if agent.covers(name) and (finding := not_run(player, name))
    }
    report = Report(
        command="play",
        title=f"{settings.trace}: {counted(len(sources), 'request')} played, in {counted(len(runs), 'run')}",
        findings=[finding for finding in changes.values() if not finding.unconfirmed],
        notes=[*trace.notes, *player.notes()],
        played=sorted(played - missing.keys()),
    )
    if unplayable := {name: finding.cause for name, finding in changes.items() if finding.unconfirmed}:
        message = f"In {named(unplayable)}, {next(iter(unplayable.values()))}."
        report.add_unchecked([Unchecked("scenarios", message, "Test it with foible check.", blocks=True)])
    # A refused request may have ended the application.
    if missing and player.refused:
        report.add_unchecked([Unchecked("scenarios", f"The application did not run {named(missing)}.")])
    else:
        report.findings += missing.values()
    return report


play_trace = public_function("play_trace", PlaySettings, play)
