"""Record from Python: the same proxy in this process, and events by hand."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import msgspec

from foible.errors import FoibleError
from foible.record.conversations import OpenRun
from foible.record.open_runs import now_ms
from foible.record.options import RecordOptions
from foible.record.summary import Summary
from foible.trace.credentials import scrub
from foible.trace.decode import parse_args
from foible.trace.events import Event, Input, LlmCall, Output, Tokens, ToolCall
from foible.trace.tool_errors import as_text, error_in
from foible.wire.prices import Price

if TYPE_CHECKING:
    from foible.record.recording import Recording


class _Endpoint(ABC):
    _prefix = ""

    @property
    @abstractmethod
    def _recording(self) -> "Recording": ...

    @property
    def base_url(self) -> str:
        """For the Anthropic, Gemini and Ollama SDKs."""
        return self._recording.url + self._prefix

    @property
    def openai_base_url(self) -> str:
        return f"{self.base_url}/v1"

    @property
    def env(self) -> dict[str, str]:
        """Every SDK's base-URL variable, for a subprocess or for code that builds its own client."""
        return self._recording.upstreams.variables(self.base_url)


class Recorder(_Endpoint):
    """Records model calls into a trace, until it is closed or its `with` block ends.

    Threads and tasks can share one; processes can each have their own on the same file.
    Calls to its own base URLs are told apart and named as `foible record` would.

    Args:
        target: Where requests go. Without it, where the environment or the vendor's SDK would send them.
        model: A name to put in place of the model that each request asks for.
        redact: Names of fields, and regular expressions, to keep out of the trace.
        prices: By model name, dollars for a million input and output tokens.
        error_pattern: A regular expression; a tool result in which it is found is an error.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        target: str | None = None,
        model: str | None = None,
        redact: Iterable[str] = (),
        prices: Mapping[str, Price | tuple[float, float]] | None = None,
        error_pattern: str | None = None,
    ) -> None:
        self._path = path
        self._options = RecordOptions(
            target=target,
            model=model,
            redact=(redact,) if isinstance(redact, str) else tuple(redact),
            prices={name: p if isinstance(p, Price) else Price(*p) for name, p in (prices or {}).items()},
            error_pattern=error_pattern,
            sees_restarts=False,
        )
        self._environ = dict(os.environ)
        self._lock = threading.Lock()
        self._closed = False
        self._by_process = {os.getpid(): self._start()}

    @contextmanager
    def scenario(self, name: str, /, **meta: Any) -> Iterator["RecordedRun"]:
        """One more sample of the scenario `name`. An exception in the block makes it a failed run."""
        if self._closed:
            raise FoibleError("this Recorder is closed.", "Record scenarios inside its with block.")
        if not name.strip():
            raise FoibleError("a scenario needs a name.")
        recording = self._recording
        recording.redactor.check_name(name)
        held = recording.open_runs.hold(name, _plain(meta))
        run = RecordedRun(recording, held)
        try:
            yield run
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                run.fail(error)
            raise
        finally:
            recording.settle(run.id)
            recording.open_runs.end(held, run.error)

    @property
    def summary(self) -> Summary:
        return self._recording.summary

    def end_runs(self) -> None:
        """End the conversations so far, so that the trace can be compared while recording goes on."""
        self._recording.settle()
        self._recording.open_runs.end_all()

    def close(self) -> None:
        """End the open runs. Raises FoibleError if the trace did not take every event."""
        self._close(interrupted=False)
        self.summary.require_whole()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
        else:
            self._close(interrupted=True)

    @property
    def _recording(self) -> "Recording":
        # The proxy's thread does not survive a fork, so a forked worker gets a proxy of its own.
        if os.getpid() not in self._by_process:
            with self._lock:
                if os.getpid() not in self._by_process:
                    self._by_process[os.getpid()] = self._start()
        return self._by_process[os.getpid()]

    def _start(self) -> "Recording":
        from foible.record.recording import Recording

        return Recording(self._path, self._options, self._environ)

    def _close(self, *, interrupted: bool) -> None:
        self._closed = True
        self._recording.close(interrupted=interrupted)


class RecordedRun(_Endpoint):
    """One run. It takes every model call sent to its base URLs, and any events given by hand."""

    def __init__(self, recording: "Recording", held: OpenRun) -> None:
        self._owner = recording
        self._held = held
        self._prefix = f"/run/{quote(held.name, safe='')}"
        self.id = held.name
        self.error: str | None = None

    def input(self, content: Any) -> None:
        self._add(Input(content=as_text(_plain(content))))

    def llm_call(
        self,
        model: str,
        *,
        latency_ms: float | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
        stop_reason: str | None = None,
        error: str | BaseException | None = None,
    ) -> None:
        """A model call that did not pass through the proxy. It begins a turn."""
        is_counted = input_tokens is not None or output_tokens is not None
        self._add(
            LlmCall(
                model=model,
                latency_ms=latency_ms,
                tokens=Tokens(input_tokens, output_tokens) if is_counted else None,
                cost_usd=cost_usd,
                stop_reason=stop_reason,
                error=_describe(error),
            )
        )

    def tool_call(
        self,
        name: str,
        args: Mapping[str, Any] | str | None = None,
        *,
        result: Any = None,
        error: str | BaseException | None = None,
        latency_ms: float | None = None,
    ) -> None:
        """A call that the proxy did not see the model ask for."""
        arguments = None if args is None else parse_args(_plain(args))
        result = _plain(result)
        failure = _describe(error) or error_in(result)
        self._add(ToolCall(name=name, args=arguments, result=result, error=failure, latency_ms=latency_ms))

    def output(self, content: Any) -> None:
        self._add(Output(content=as_text(_plain(content))))

    def fail(self, reason: str | BaseException) -> None:
        """Make this a failed run, without raising."""
        self.error = _describe(reason) or "failed"

    @property
    def _recording(self) -> "Recording":
        return self._owner

    def _add(self, event: Event) -> None:
        try:
            msgspec.convert(msgspec.to_builtins(event, enc_hook=str), type(event))
        except msgspec.ValidationError as error:
            raise FoibleError(f"this event cannot be stored: {error}.") from None
        event.ts = now_ms()
        self._owner.open_runs.add(self._held, [event])


def _plain(value: Any) -> Any:
    """As JSON's own types, in which redaction and diff can see the fields."""
    try:
        return msgspec.to_builtins(value, str_keys=True, enc_hook=_unpack)
    except (TypeError, RecursionError) as error:
        raise FoibleError(f"this event cannot be stored: {error}.") from None


def _unpack(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    # Pydantic's models, then NumPy's arrays and numbers.
    convert = getattr(type(value), "model_dump", None) or getattr(type(value), "tolist", None)
    return convert(value) if convert else str(value)


def _describe(error: str | BaseException | None) -> str | None:
    if isinstance(error, BaseException):
        error = f"{type(error).__name__}: {error}".removesuffix(": ")
    return scrub(error) if error else None
