"""Pay for nothing twice: find a job's trace, hold it, and hand out the answers that are already stored.

A call that foible makes itself is known again by a digest of its request. An agent makes its own calls, so
its samples are counted instead, in `workflows.sides`.
"""

import hashlib
import json
import logging
import os
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from foible.ask.backend import REDACTOR, Completion, words_of
from foible.ask.caller import CallCounts
from foible.ask.model import Model
from foible.data.files import locked, require_writable
from foible.errors import FoibleError
from foible.messages.spelling import setting, starts_afresh
from foible.trace.answers import Answer, answer_of
from foible.trace.decode import decode_file
from foible.trace.events import ATTACHED, FORMAT, Event, Output, RunEnd, ToolCall
from foible.trace.names import WORK_FOLDER, fresh_path
from foible.trace.read import StrPath, assemble
from foible.trace.redact import Redactor
from foible.trace.run import LeftOut, Run
from foible.trace.write import TraceWriter
from foible.wire.servers import servers_of

REUSED = "reused"
"""In the meta of a run that was copied from an earlier job."""
_SETTING_NAMES = {
    "provider": "provider",
    "system": "system prompt",
    "extra": "set of extra fields",
    "request": "request or path to the answer",
    "max_tokens": "token limit",
    "replaced": "model to replace",
}
_logger = logging.getLogger(__name__)


class Earlier(NamedTuple):
    """Other jobs' traces, the best first, whose answers serve where the request is the same."""

    traces: Sequence[Path] = ()
    is_all_there_is: bool = False
    """No model may be asked for the rest."""
    withheld: Collection[str] = ()
    """The scenarios whose answers do not serve."""


class _HeldWriter(TraceWriter):
    held: ExitStack | None = None

    def close(self) -> None:
        super().close()
        if self.held:
            self.held.close()


class Stored(NamedTuple):
    path: Path
    runs: list[Run]
    torn_run: str | None = None
    """Where the last write was cut short: the run that may have got only a part of it."""
    is_worthless: bool = False
    """An earlier attempt got no answer at all, so the job starts afresh."""
    size: int = 0

    def writer(self, redactor: Redactor | None = None) -> TraceWriter:
        """Until it is closed, no other job adds to the trace."""
        remedy = f"Wait for it to end, or name another file with {setting('out')}."
        busy = FoibleError("another job is writing to this trace.", remedy, file=self.path)
        with ExitStack() as stack:
            if self.path.is_file() or not self.path.exists():
                stack.enter_context(locked(self.path.with_name(f".{self.path.name}.lock"), busy))
                if _size(self.path) != self.size:
                    raise busy
            if self.is_worthless:
                self.path.unlink(missing_ok=True)
            writer = _HeldWriter(self.path, redactor)
            writer.held = stack.pop_all()
        return writer


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def identity(source: str, model: Model, replaced: str | None = None) -> dict[str, Any]:
    """The part of a run's meta that must match for a resume. Private text is kept as a digest."""
    settings = {
        "provider": model.provider,
        "system": model.system and digest(model.system),
        "extra": model.extra and digest(model.extra),
        "request": (model.request or model.answer_path) and digest(model.request, model.answer_path),
        "max_tokens": model.max_tokens,
        "replaced": replaced,
    }
    return {"source": source, "model": model.name, "settings": {k: v for k, v in settings.items() if v}}


def server_digest(address: str | None) -> str:
    """Of the address, or with none, of those in the vendors' variables."""
    return digest(servers_of(address, os.environ, is_portable=False))


def began_at(runs: Iterable[Run], trace: Path) -> float:
    return min((run.ts / 1000 for run in runs if run.ts), default=trace.stat().st_mtime)


def at_server(meta: dict[str, Any], model: Model) -> dict[str, Any]:
    """An identity with its server, which is no part of the digests that stored answers are known by."""
    if model.is_users_own or model.provider == "hf":
        return meta
    return meta | {"settings": meta["settings"] | {"server": server_digest(model.base_url)}}


def open_stored(out: StrPath | None, wanted: dict[str, Any], *, resume: bool) -> Stored:
    if out is None and resume:
        return _newest(wanted)
    path = fresh_path(wanted["source"]) if out is None else Path(out)
    require_writable(path)
    stored = _read(path)
    if stored.runs and all(_is_a_failure(run, wanted["source"]) for run in stored.runs):
        return stored._replace(runs=[], torn_run=None, is_worthless=True)
    difference = _difference(stored.runs, wanted)
    if difference and resume:
        raise FoibleError(
            f"cannot be resumed: {difference}.",
            f"Use the same settings as before, or name another file with {setting('out')}.",
            file=out,
        )
    if stored.runs and not resume:
        first = "Delete it" if difference else f"Add {setting('resume', True)} to go on with it"
        remedy = f"{first}, or name another file with {setting('out')}."
        raise FoibleError("this trace already holds runs.", remedy, file=out)
    return stored


@contextmanager
def resumable(path: Path, counts: Sequence[CallCounts]) -> Iterator[None]:
    """Tell whoever is stopped halfway that nothing is lost."""
    hint = f"What was answered is kept in {path}"
    if starts_afresh():
        hint += " until the next run, which starts afresh."
    else:
        hint += f": {setting('resume', True)} goes on from there."
    try:
        yield
    except (FoibleError, KeyboardInterrupt) as error:
        if any(each.answered for each in counts):
            if isinstance(error, FoibleError):
                error.args = (f"{error}\n{hint}",)
            else:
                _logger.info(hint)
        raise


def _is_a_failure(run: Run, source: str) -> bool:
    return run.meta.get("source") == source and all(call.error for call in run.llm_calls)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _read(path: Path) -> Stored:
    if not path.exists():
        return Stored(path, [])
    notes: dict[str, LeftOut] = {}
    size = _size(path)
    events = [event for batch in decode_file(path, notes) for event in batch]
    return Stored(path, assemble([events], path), events[-1].run if notes and events else None, size=size)


def _newest(wanted: dict[str, Any]) -> Stored:
    files = WORK_FOLDER.glob(f"{wanted['source']}-*.jsonl")
    for path in sorted(files, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        stored = _read(path)
        if stored.runs and not _difference(stored.runs, wanted):
            return stored
    raise FoibleError(
        f"there is nothing to resume: no trace in {WORK_FOLDER} has this model and these settings.",
        f"Name the trace with {setting('out')}, or leave {setting('resume', True)} out.",
    )


def _difference(runs: list[Run], wanted: dict[str, Any]) -> str | None:
    for meta in (run.meta for run in runs):
        if meta.get("source") != wanted["source"]:
            return f"it was not written by foible {wanted['source']}"
        if "role" in meta:
            continue
        if meta.get("model") != wanted["model"]:
            return f"its answers are from the model {meta.get('model')}, not {wanted['model']}"
        settings = meta["settings"] if isinstance(meta.get("settings"), dict) else {}
        for key, name in _SETTING_NAMES.items():
            if settings.get(key) != wanted["settings"].get(key):
                return f"it was made with another {name}"
        # An earlier release did not record it.
        if "server" in settings and settings["server"] != wanted["settings"].get("server"):
            return "it was made with another server"
    return None


class AnswerLog:
    """Runs are matched to prompts by the digest in `meta.asked`."""

    def __init__(self, stored: Stored, redactor: Redactor | None, earlier: Earlier) -> None:
        self._elsewhere = {
            run.meta.get("request"): run
            for trace in reversed(earlier.traces)
            for run in _read(trace).runs
            if run.outputs
            and not run.error
            and REUSED not in run.meta
            and run.scenario not in earlier.withheld
        }
        self._keeps_meta = redactor is None and REDACTOR.get() is not None
        # A reply that is reused has only tags in its fields, which show no value to hide in the prompt.
        self._redactor = (redactor or REDACTOR.get() or Redactor()).hiding_as(self._elsewhere.values())
        self._writer = stored.writer()
        self._positions = {run.id: position for position, run in enumerate(stored.runs)}
        self._answered: defaultdict[str, deque[Run]] = defaultdict(deque)
        self._failed: defaultdict[str, deque[Run]] = defaultdict(deque)
        replaced = {str(run.meta.get("replaces")) for run in stored.runs}
        for run in stored.runs:
            if run.id not in replaced:
                pile = self._answered if run.outputs and not run.error else self._failed
                pile[str(run.meta.get("asked"))].append(run)

    def __len__(self) -> int:
        return len(self._positions)

    def position(self, answer: Answer) -> int:
        return self._positions[answer.run or ""]

    def take(self, asked: str, meta: Mapping[str, Any]) -> Answer | None:
        """A stored answer that has not been handed out yet."""
        if not (pile := self._answered.get(asked)):
            return None
        run = pile.popleft()
        return answer_of(structs.replace(run, meta={**run.meta, **meta}) if self._keeps_meta else run)

    def paid_for(self, request: str) -> Completion | None:
        """What an earlier job got for this request. It stands for one sample only."""
        if (run := self._elsewhere.pop(request, None)) is None:
            return None
        temperature, attached = run.meta.get("temperature"), run.meta.get(ATTACHED)
        return Completion(run.llm_calls[-1], run.events, temperature, attached=attached)

    def write(
        self,
        scenario: str,
        asked: list[Event],
        meta: dict[str, Any],
        completion: Completion,
        context: Sequence[str],
    ) -> Answer:
        """`context` has the system prompt and the earlier messages, which a reply may repeat."""
        if failed := self._failed.get(meta["asked"]):
            meta = meta | {"replaces": failed.popleft().id}
        error = completion.call.error
        events: list[Event] = [*asked, completion.call]
        if error is None:
            calls = [event for event in completion.said if type(event) is ToolCall and not event.hosted]
            events += [*calls, Output(content=words_of(completion) or completion.call.text or "")]
        end = RunEnd(status="error" if error else "ok", error=error)
        whole = Run("", scenario, meta, [*events, end], error)
        run = self._redactor.run(whole, unstored=[*context, completion.response])
        if self._keeps_meta and "role" in meta:
            # A helper's reply is needed whole, so a redacted copy could not stand in for it.
            return answer_of(whole)
        run_id = self._writer.start(run.scenario, run.meta, run.events)
        self._positions[run_id] = len(self._positions)
        labelled = whole if self._keeps_meta else run
        meta = {"foible": FORMAT, **labelled.meta}
        return answer_of(Run(run_id, labelled.scenario, meta, run.events[:-1], run.error))

    def close(self) -> None:
        self._writer.close()
        if self._writer.path.is_file() and not _size(self._writer.path):
            self._writer.path.unlink()
