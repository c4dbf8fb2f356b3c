"""Append events to a trace, safely beside other threads and processes."""

import io
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec
import portalocker

from foible.data.files import MAX_RECORD
from foible.data.json_values import load, storable
from foible.errors import FoibleError
from foible.trace.credentials import Secrets
from foible.trace.events import DEFAULT_RUN, FORMAT, Event, RunEnd, RunStart
from foible.trace.names import scenario_of, split_run_id
from foible.trace.redact import Redactor
from foible.trace.sharing import Sharer


class _Line(msgspec.Struct, gc=False):
    type: str
    run: Any = None
    model: Any = None
    error: Any = None


class Samples(msgspec.Struct, gc=False):
    """The sample numbers in use: all up to `through`, and those `beyond`."""

    through: int = 0
    highest: int = 0
    beyond: set[int] | None = None
    models: tuple[str, ...] = ()

    def __contains__(self, number: int) -> bool:
        return 0 < number <= self.through or number in (self.beyond or ())

    def add(self, number: int) -> None:
        self.highest = max(self.highest, number)
        if number == self.through + 1:
            self.through = number
            while self.beyond and self.through + 1 in self.beyond:
                self.through += 1
                self.beyond.remove(self.through)
        elif number not in self:
            self.beyond = self.beyond or set()
            self.beyond.add(number)


class Scenarios(dict[str, Samples]):
    def __missing__(self, scenario: str) -> Samples:
        samples = self[scenario] = Samples()
        return samples

    def learn(self, line: bytes) -> bool:
        """Take in one line of a trace. False if it is neither empty nor an event."""
        try:
            if not (text := line.decode("utf-8-sig").strip()):
                return True
            event = msgspec.convert(load(text), _Line)
        except ValueError:
            return False
        scenario, number = split_run_id(str(event.run or DEFAULT_RUN))
        samples = self[scenario]
        samples.add(1 if number is None else number)
        is_answer = event.type == "llm_call" and isinstance(event.model, str) and not event.error
        if is_answer and event.model not in samples.models:
            samples.models += (sys.intern(event.model),)
        return True


MAX_DEPTH = 200
"""Well within what any reader's stack allows."""

_log = logging.getLogger(__name__)
_encoder = msgspec.json.Encoder(enc_hook=str)
_AT_ONCE = portalocker.LOCK_EX | portalocker.LOCK_NB
_EVENT_OPENING = b'{"type":'


class TraceWriter:
    """Each call is one write: once it returns, its events survive the death of this process.

    A call that fails raises FoibleError and leaves the file as it was.
    """

    def __init__(self, path: str | PathLike[str], redactor: Redactor | None = None) -> None:
        self.path = Path(path)
        self._redactor = Redactor() if redactor is None else redactor
        self._by_run: dict[str, Redactor] = {}
        self._scenarios = Scenarios()
        self._promised = Scenarios()
        self._sharer = Sharer()
        self._read_to = 0
        self._absolute = self.path.absolute()
        self._open()
        try:
            with self._locked():
                pass
        except FoibleError:
            self.close()
            raise

    def start(
        self,
        scenario: str,
        meta: dict[str, Any],
        events: Sequence[Event] = (),
        *,
        number: int | None = None,
        ts: int | None = None,
        name_by: Callable[[Redactor], str] | None = None,
        unstored: Any = None,
    ) -> str:
        """Begin sample `number` if that is free, else the scenario's next, and return its run id.

        `name_by` names the run anew, given a redactor that knows the values in these events.
        """
        start = RunStart(ts=ts or int(time.time() * 1000), meta={"foible": FORMAT, **meta})
        own = self._redactor.for_run(scenario)
        events = self._redacted(own, [start, *events], unstored)
        self._redactor.check_row(scenario, own)
        name = self._redactor.secrets.text(name_by(own) if name_by else scenario)
        with self._locked():
            samples = self._scenarios[name]
            if number is None or number in samples or (name_by and name != scenario):
                number = max(samples.highest, self._promised.get(name, samples).highest) + 1
            self._store(run_id := f"{name}#{number}", events, own)
            samples.add(number)
        return run_id

    def promise(self, scenario: str, number: int | None) -> str:
        """The id that a run will have, unless its name changes or another process takes it first."""
        with self._locked():
            taken, promised = self._scenarios.get(scenario, Samples()), self._promised[scenario]
            if number is None or number in taken or number in promised:
                number = max(taken.highest, promised.highest) + 1
            promised.add(number)
        return f"{scenario}#{number}"

    def append(self, run_id: str, events: Sequence[Event], unstored: Any = None) -> None:
        with self._locked():
            if (own := self._by_run.pop(run_id, None)) is None:
                own = self._redactor.for_run(scenario_of(run_id))
            self._store(run_id, self._redacted(own, events, unstored), own)

    def models(self, scenario: str) -> tuple[str, ...]:
        """The models that answered in this scenario in what other writers left in the file."""
        samples = self._scenarios.get(scenario)
        return samples.models if samples else ()

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> None:
        self._pid = os.getpid()
        self._thread_lock = threading.Lock()
        try:
            self._absolute.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._absolute.open("a+b", buffering=0)
        except OSError as error:
            raise self._unwritable(error) from error

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self._pid != os.getpid():
            # A forked child shares its parent's hold on the file, so the lock would not part them.
            self._open()
        with self._thread_lock:
            if self._file.closed:
                raise FoibleError("cannot be written: the recording has ended.", file=self.path)
            try:
                self._lock_file()
                try:
                    self._catch_up()
                    yield
                finally:
                    portalocker.unlock(self._file)
            except (OSError, portalocker.LockException) as error:
                raise self._unwritable(error) from error

    def _lock_file(self) -> None:
        # A blocking lock on Windows tries once a second, and gives up after ten.
        while True:
            with suppress(portalocker.AlreadyLocked):
                return portalocker.lock(self._file, _AT_ONCE)
            time.sleep(0.001)

    def _catch_up(self) -> None:
        """Learn what others have written since our last write, and mend what a killed one left."""
        size = self._file.seek(0, os.SEEK_END)
        if size == self._read_to:
            return
        if size < self._read_to:
            self._read_to, self._scenarios, self._sharer = 0, Scenarios(), Sharer()
        # The same handle, since Windows lets no other read a locked file.
        with io.BufferedReader(io.FileIO(self._file.fileno(), closefd=False)) as file:
            file.seek(self._read_to)
            while line := file.readline(MAX_RECORD):
                if not self._scenarios.learn(line):
                    if not self._is_torn(line) or file.read(1):
                        raise self._not_a_trace(file)
                    self._set_aside(line)
                    return
                self._read_to += len(line)
                if not line.endswith(b"\n"):
                    self._write(b"\n")
                    return

    def _is_torn(self, line: bytes) -> bool:
        if line.endswith(b"\n") or b"\r" in line:
            return False
        if self._scenarios:
            return line.startswith(b"{")
        return _EVENT_OPENING.startswith(line[: len(_EVENT_OPENING)])

    def _set_aside(self, line: bytes) -> None:
        sidecar = self._absolute.with_name(f"{self.path.name}.torn")
        with sidecar.open("ab") as file:
            file.write(line + b"\n")
        self._file.truncate(self._read_to)
        _log.warning("%s: the last line was cut short, so it is moved to %s.", self.path, sidecar.name)

    def _not_a_trace(self, file: io.BufferedIOBase) -> FoibleError:
        file.seek(0)
        number = 1
        while file.tell() < self._read_to and file.readline():
            number += 1
        return FoibleError(
            "this line is not a trace event, so nothing is added to the file.",
            "Choose another file or, if this is a trace, mend or delete the line.",
            file=self.path,
            line=number,
        )

    def _redacted(self, own: Redactor, events: Sequence[Event], unstored: Any) -> Sequence[Event]:
        try:
            own.meet(unstored)
            return own.events(events) if own else events
        except RecursionError:
            raise self._too_deep() from None

    def _store(self, run_id: str, events: Sequence[Event], own: Redactor) -> None:
        try:
            self._write(self._encode(run_id, events, own.secrets))
        except BaseException:
            # No later line may refer to a value that was not written.
            self._sharer = Sharer()
            raise
        finally:
            if not any(type(event) is RunEnd for event in events):
                self._by_run[run_id] = own

    def _encode(self, run_id: str, events: Sequence[Event], secrets: Secrets) -> bytes:
        try:
            for event in events:
                event.run = run_id
            if secrets.are_in_json(data := _encode_lines(events)):
                secrets.hear(events)
                data = _encode_lines(events := secrets.value(events))
            too_deep = data.count(b"{") + data.count(b"[") > MAX_DEPTH and _is_too_deep(events)
            if not too_deep and (lines := self._sharer.share(events)) != events:
                data = _encode_lines(lines)
        except RecursionError:
            too_deep = True
        if too_deep:
            raise self._too_deep()
        if len(data) >= MAX_RECORD and max(map(len, data.split(b"\n"))) >= MAX_RECORD:
            raise FoibleError(f"an event is larger than {MAX_RECORD >> 20} MB.", file=self.path)
        return data

    def _too_deep(self) -> FoibleError:
        return FoibleError(f"an event is nested more than {MAX_DEPTH} deep.", file=self.path)

    def _write(self, data: bytes) -> None:
        try:
            written = self._file.write(data)
            while written < len(data):
                written += self._file.write(data[written:])
        except BaseException:
            with suppress(OSError):
                self._file.truncate(self._read_to)
            raise
        self._read_to += written

    def _unwritable(self, error: Exception) -> FoibleError:
        reason = getattr(error, "strerror", None) or error
        return FoibleError(
            f"cannot be written: {reason}.", "Free space, or choose another file.", file=self.path
        )


def _encode_lines(events: Sequence[Event]) -> bytes:
    try:
        return _encoder.encode_lines(events)
    except UnicodeEncodeError:
        # Half of a surrogate pair has no UTF-8.
        return _encoder.encode_lines(storable(msgspec.to_builtins(events, enc_hook=str)))


def _is_too_deep(events: Sequence[Event]) -> bool:
    level: list[Any] = [msgspec.structs.astuple(event) for event in events]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
