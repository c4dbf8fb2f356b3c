"""Record samples of an agent: its command as a whole, or once for each scenario of a file."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import structs

from foible.progress import Progress, no_progress
from foible.record.command import Command, record_whole
from foible.record.environment import clients_out_of_reach
from foible.record.open_runs import Listener
from foible.record.options import RecordOptions
from foible.record.processes import termination_as_interrupt
from foible.record.recording import Recording
from foible.record.scenario_runs import Job, ScenarioRuns
from foible.record.scenarios import Scenario, read_scenarios, shard_of
from foible.record.summary import Summary
from foible.record.unrecorded import Route, gaps_in
from foible.report import Unchecked
from foible.settings.agent import SECONDS_FOR_A_SCENARIO, SHARD, AgentSettings
from foible.trace.read import StrPath, read_trace
from foible.trace.redact import Redactor

SCENARIOS_VARIABLE = "FOIBLE_SCENARIOS"
# Windows limits one variable to 32,767 characters.
_VARIABLE_LENGTH = 30_000


class Agent:
    def __init__(
        self,
        settings: AgentSettings,
        out: StrPath,
        options: RecordOptions,
        *,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
        progress: Progress = no_progress,
        listener: Listener | None = None,
        shows_output: bool = False,
    ) -> None:
        """Nothing runs yet, but a command that cannot be found, or a bad file of scenarios, is refused.

        Without `shows_output`, our standard output stays free for a report.
        """
        self.out = Path(out)
        self.scenarios: list[Scenario] | None = None
        """Those of this shard. None if the command goes through its own."""
        self.in_other_shards: set[str] = set()
        self._left_out: Counter[Route] = Counter()
        if settings.scenarios:
            file = Path(settings.scenarios)
            everything = read_scenarios(file, Redactor(options.redact))
            self.scenarios = shard_of(everything, settings.shard and SHARD.read(settings.shard), file)
            self.in_other_shards = {s.name for s in everything} - {s.name for s in self.scenarios}
            options = structs.replace(options, names_in_headers=False)
        timeout = settings.timeout or (SECONDS_FOR_A_SCENARIO if self.scenarios else None)
        self._command = Command(settings.command, env, cwd, timeout)
        self._concurrency = settings.concurrency or 1
        self._options, self._listener = options, listener
        self._progress, self._shows_output = progress, shows_output

    def record(self, times: int, only: Collection[str] | None = None) -> Summary:
        """Add `times` samples of each scenario, or of those in `only`. A crash is a failed run.

        A recording that is empty, incomplete or never answered raises FoibleError.
        """
        with (
            termination_as_interrupt(),
            Recording(self.out, self._options, self._command.environ, self._listener) as recording,
        ):
            if self.scenarios is None:
                for _ in range(times):
                    record_whole(
                        self._command,
                        recording,
                        _asking_for(only),
                        name=self._options.run,
                        shows_output=self._shows_output,
                    )
            else:
                wanted = None if only is None else set(only)
                # A round at a time, so that two samples of a scenario seldom work on the same data at once.
                jobs = [Job(each) for each in self.scenarios if wanted is None or each.name in wanted] * times
                ScenarioRuns(
                    self._command,
                    recording,
                    concurrency=self._concurrency,
                    shows_output=self._shows_output,
                    progress=self._progress,
                ).run(jobs)
        self._left_out += recording.summary.left_out
        recording.summary.require_usable()
        return recording.summary

    def unchecked(self, allowed: Collection[str]) -> list[Unchecked]:
        """What the recordings so far have missed. A model call leaves no verdict, unless it is `allowed`."""
        return [*gaps_in(self._left_out, allowed), *clients_out_of_reach(self._command.environ)]

    def to_compare(self, *traces: StrPath) -> set[str] | None:
        """The scenarios of these traces that no other shard answers for. None if that is all of them."""
        if not self.in_other_shards:
            return None
        return {run.scenario for trace in traces for run in read_trace(trace).runs} - self.in_other_shards


def _asking_for(scenarios: Collection[str] | None) -> dict[str, str]:
    """Tell the command which scenarios are wanted, one a line. It is free to run them all."""
    names = "\n".join(scenarios or ())
    return {SCENARIOS_VARIABLE: names} if 0 < len(names) <= _VARIABLE_LENGTH and "\0" not in names else {}
