"""The user's own function as the model: prompt in, text out."""

import asyncio
import importlib
import inspect
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from foible.ask.backend import Backend, Completion, answered, error_text, failed
from foible.ask.model import Model
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.wire.api import Question
from foible.wire.application import Said, said_in
from foible.wire.values import present

_FORM = "Write it as python:module:function, for a function that takes a prompt and returns text."


class FunctionBackend(Backend):
    def __init__(self, model: Model) -> None:
        self._model = model
        with redirect_stdout(sys.stderr):
            self._function = import_function(model.name) if isinstance(model.spec, str) else model.spec
        self._takes_temperature: dict[frozenset[str], bool] = {}
        self._arguments(Question("", model.system, max_tokens=model.max_tokens))

    def _arguments(self, question: Question) -> dict[str, Any]:
        """The keywords of a call. Only the temperature is left out where the function cannot take it."""
        arguments = question.context() | present(max_tokens=question.max_tokens) | self._model.extra
        names = frozenset(arguments)
        if names not in self._takes_temperature:
            takes_it = not _mismatch(self._function, arguments | {"temperature": 1.0})
            if not takes_it and (problem := _mismatch(self._function, arguments)):
                listed = ", ".join(["prompt", *arguments])
                raise FoibleError(
                    f"{self._model.label} cannot be called as f({listed}): {problem}.",
                    f"It gets the prompt, and as keywords any {setting('system')}, {setting('max_tokens')} "
                    f"and {setting('extra')} fields, and a suite's messages, tools and response_schema.",
                )
            self._takes_temperature[names] = takes_it
        return arguments | (
            present(temperature=question.temperature) if self._takes_temperature[names] else {}
        )

    async def complete(self, question: Question) -> Completion:
        arguments = self._arguments(question)
        started = time.perf_counter()
        deadline = asyncio.timeout(self._model.timeout)
        try:
            async with deadline:
                text = await _result_of(partial(self._function, question.prompt, **arguments))
        except (Exception, SystemExit) as error:
            reason = (
                f"no answer within {self._model.timeout:g} s" if deadline.expired() else _described(error)
            )
            return failed(self._model.name, reason)
        if text is None:
            return failed(self._model.name, "the function returned None")
        said = Said(text, []) if isinstance(text, str) else self._said(text, question.prompt)
        return answered(self._model.name, said, started, arguments.get("temperature"))

    def _said(self, message: Any, prompt: str) -> Said:
        """A message with tool calls: a dict, or the Pydantic model of an SDK."""
        body = message.model_dump() if hasattr(message, "model_dump") else message
        path = self._model.answer_path
        if not (
            isinstance(body, dict) and (path or body.keys() & {"tool_calls", "content", "choices", "answer"})
        ):
            raise FoibleError(
                f"{self._model.label} returned a {type(message).__name__}, not text.",
                'Return text, or a message such as {"content": "...", "tool_calls": [...]}.',
            )
        return said_in(body, path, self._model.label, prompt)


async def _result_of(call: Callable[[], Any]) -> Any:
    result = call() if inspect.iscoroutinefunction(call) else await _on_a_thread(call)
    return await result if inspect.isawaitable(result) else result


def _on_a_thread(call: Callable[[], Any]) -> asyncio.Future[Any]:
    """Unlike a pool's, a daemon thread that hangs keeps neither other calls nor the exit waiting."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            # A future cannot carry StopIteration.
            future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def import_function(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.rpartition(":")
    if not module_name or not attribute:
        raise FoibleError(f"python:{name} names no function.", _FORM)
    # A console script, unlike `python -m`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()
    module_name = ".".join(Path(module_name.removesuffix(".py")).parts)
    try:
        function = attrgetter(attribute)(importlib.import_module(module_name))
    except (Exception, SystemExit) as error:
        raise FoibleError(
            f"python:{name} cannot be loaded: {_described(error)}",
            "Check the names, and run foible in the folder and environment where that module imports.",
        ) from error
    if not callable(function):
        raise FoibleError(f"python:{name} is not a function.", _FORM)
    found: Callable[..., Any] = function
    return found


def _mismatch(function: Callable[..., Any], arguments: dict[str, Any]) -> str | None:
    try:
        inspect.signature(function).bind("prompt", **arguments)
    except TypeError as error:
        return str(error)
    except ValueError:
        return "its signature cannot be read" if arguments else None
    return None


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_theirs = frame.filename != __file__ and not frame.filename.startswith("<")
    place = f" ({Path(frame.filename).name}:{frame.lineno})" if is_theirs else ""
    return error_text(f"{type(error).__name__}: {error}") + place
