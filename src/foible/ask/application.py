"""The user's own application as the model: a command, or an address with a request of its own."""

import asyncio
import os
import re
import time
from typing import Any

import msgspec

from foible.ask.backend import (
    Backend,
    Completion,
    TransientError,
    answered,
    error_text,
    failed,
)
from foible.ask.model import Model
from foible.ask.provider import HttpClient, key_in, raise_if_transient
from foible.data.processes import stop_trees
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.options.values import command_words
from foible.trace.credentials import logins_in, remember_secrets
from foible.trace.tool_errors import as_text
from foible.wire.api import Question
from foible.wire.application import Said, filled, parsed, read_response, said_in, tool_calls_in
from foible.wire.errors import is_providers_trouble
from foible.wire.values import present

_STOCK_500 = re.compile(r"(?:the server encountered an )?internal (?:server )?error", re.I)


class CommandBackend(Backend):
    """The prompt goes to standard input, and whatever goes with it to FOIBLE_CONTEXT, as JSON."""

    def __init__(self, model: Model) -> None:
        self._model = model
        try:
            self._words = command_words(model.name)
        except ValueError as error:
            raise FoibleError(f"{model.label}: {error}.") from None

    async def complete(self, question: Question) -> Completion:
        context = question.context() | present(
            temperature=question.temperature, max_tokens=question.max_tokens
        )
        variables = {**os.environ, "FOIBLE_CONTEXT": as_text(context | self._model.extra)}
        started, pipe = time.perf_counter(), asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *self._words, stdin=pipe, stdout=pipe, stderr=pipe, env=variables
            )
        except OSError as error:
            raise FoibleError(
                f"{self._model.label} cannot be started: {error.strerror}.", "Check the command."
            ) from None
        try:
            async with asyncio.timeout(self._model.timeout):
                out, errors = await process.communicate(question.prompt.encode(errors="replace"))
        except TimeoutError:
            return failed(self._model.name, f"no answer within {self._model.timeout:g} s")
        finally:
            if process.returncode is None:
                stop_trees([process.pid], patience=0)
                await process.wait()
        if process.returncode:
            last = "".join(errors.decode(errors="replace").strip().splitlines()[-1:])
            return failed(self._model.name, error_text(f"it exited with {process.returncode}: {last}"))
        text = out.decode(errors="replace").strip()
        body, path, said = parsed(text), self._model.answer_path, Said(text, [])
        if tool_calls_in(body) or (path and isinstance(body, dict | list)):
            said = said_in(body, path, self._model.label, question.prompt)
        return answered(self._model.name, said, started)


class HttpBackend(Backend):
    """Posts the model's `request`, in which {prompt} and the like are filled in."""

    def __init__(self, model: Model) -> None:
        self._model, self._url = model, str(model.spec)
        self._template = model.request or {"prompt": "{prompt}"}
        self._slots = as_text(self._template)
        if "{prompt}" not in self._slots and "{messages}" not in self._slots:
            raise FoibleError(
                f"{setting('request')} has no place for the prompt.",
                'Write it like {"question": "{prompt}"}.',
            )
        if "{session}" in self._slots:
            raise FoibleError(
                f"{{session}} is filled only for a {setting('service')}.",
                "Send the conversation so far as {messages}.",
            )
        key = key_in(model.key_variable) if model.key_variable else ""
        remember_secrets([key, *logins_in(self._url)])
        self._headers = (
            {model.key_header or "authorization": key if model.key_header else f"Bearer {key}"} if key else {}
        )
        self._http = HttpClient(self._url, model.timeout)

    async def complete(self, question: Question) -> Completion:
        body, started = msgspec.json.encode(self._body(question)), time.perf_counter()
        async with self._http.post(self._url, body, self._headers) as response:
            text = await response.text(errors="replace")
        if 200 <= response.status < 300:
            temperature = question.temperature if "{temperature}" in self._slots else None
            said = read_response(
                text, response.content_type, self._model.answer_path, self._model.label, question.prompt
            )
            if said.error:
                raise TransientError(error_text(f"it reported: {said.error}"))
            return answered(self._model.name, said, started, temperature)
        # As with a command, a crash is the application's own, and a retry would hide it.
        if response.status == 500:
            said_why = _STOCK_500.sub("", text).strip()
            if not is_providers_trouble(said_why, ever_answered=True):
                crash = f"it crashed with a 500: {said_why}".rstrip(": ")
                return failed(self._model.name, error_text(crash))
        problem = error_text(f"HTTP {response.status}: {text}")
        raise_if_transient(response, text, problem)
        return failed(self._model.name, problem)

    async def close(self) -> None:
        await self._http.close()

    def _body(self, question: Question) -> Any:
        """Without its slot, a system prompt that names the referent would be lost in silence."""
        for name in question.context():
            if f"{{{name}}}" not in self._slots and not (name == "system" and "{messages}" in self._slots):
                raise FoibleError(
                    f"the prompts come with {name}, for which {setting('request')} has no place.",
                    f'Add a field whose value is "{{{name}}}".',
                )
        values = dict.fromkeys(("system", "tools", "response_schema")) | question.context()
        values |= {
            "prompt": question.prompt,
            "temperature": question.temperature,
            "max_tokens": question.max_tokens,
        }
        values["messages"] = question.messages(with_system="{system}" not in self._slots)
        return filled(self._template, values) | self._model.extra
