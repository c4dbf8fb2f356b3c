"""Start an HTTP service, hold each scenario's conversation with it in a session of its own, and stop it."""

import http.client
import logging
import random
import socket
import tempfile
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import msgspec

from foible.data.processes import stopped_if_we_die
from foible.errors import FoibleError
from foible.messages.phrases import one_line
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.record.attribution import Attribution
from foible.record.command import Command, Process
from foible.record.open_runs import now_ms
from foible.record.options import check_url
from foible.record.recording import Recording
from foible.record.scenario_runs import Script, begin_run
from foible.record.scenarios import Scenario
from foible.trace.credentials import scrub
from foible.trace.events import ATTACHED, Input, Output
from foible.trace.tool_errors import as_text
from foible.wire.application import SLOT, Said, filled, read_response, value_at

_SECONDS_TO_START = 30, 120
"""The least and the most. Between them, the limit is that of a turn."""
_SECONDS_LEFT_OPEN, _MOST_LEFT_OPEN = 10, 64
"""A finished conversation's run still takes the calls that the service makes for it in the background."""
_FIRST_PAUSE, _PAUSE = 0.1, 0.2
"""After the first conversation, to see whether the service works on; and after each, if it does."""
_MOST_LINGERS = 12
"""A service may call the model on a schedule, and never be done."""
_LONGEST_RESPONSE = 64 << 20
_PREVIOUS = "response."
_logger = logging.getLogger(__name__)


class Service(NamedTuple):
    url: str
    request: Mapping[str, Any]
    answer_path: str | None
    timeout: float
    """Seconds for each turn."""
    linger: float
    """The seconds for which it is left running after its last reply or model call."""

    @property
    def left_open(self) -> float:
        return max(self.linger, _SECONDS_LEFT_OPEN)

    def check(self, scenarios: Sequence[Scenario]) -> None:
        check_url(self.url.replace("{port}", "1").partition("?")[0], setting("service"))
        known = {
            "prompt",
            "messages",
            "session",
            "port",
            *(name for each in scenarios[:1] for name in each.columns),
        }
        for slot in sorted(self.slots - known):
            if not slot.startswith(_PREVIOUS):
                remedy = "Use {prompt}, {messages}, {session}, {response.FIELD} or a scenario's column."
                raise FoibleError(f"nothing can fill {{{slot}}} in the request to the service.", remedy)
        if self.slots.isdisjoint(("prompt", "messages")):
            remedy = 'Write it like {"message": "{prompt}", "session_id": "{session}"}.'
            raise FoibleError(f"{setting('request')} has no place for the prompt.", remedy)

    @property
    def slots(self) -> set[str]:
        return set(SLOT.findall(as_text([self.url, self.request])))


class ServiceRuns:
    def __init__(self, service: Service, command: Command, recording: Recording, script: Script) -> None:
        self.recording, self.script, self._command = recording, script, command
        self.attribution = recording.open_runs.attribution = Attribution()
        self.port = str(_free_port()) if "port" in service.slots else None
        self.service = service._replace(url=filled(service.url, {"port": self.port}))
        self._address = urlsplit(self.service.url)
        self.has_answered = False
        self._finished: deque[_Conversation] = deque()

    def run(self, scenarios: Sequence[Scenario], concurrency: int, progress: Progress) -> None:
        if self._is_listening():
            raise FoibleError(
                f"something already listens at {self._address.hostname}:{self._address.port or 80}.",
                "Stop it. foible starts the service itself, so that its model calls are recorded.",
            )
        variables = self.recording.upstreams.for_a_command(self.recording.url)
        with tempfile.TemporaryFile() as self._log, ExitStack() as watching:
            self._process = self._command.start_service(variables, self.port, self._log)
            self.recording.summary.halt.stoppers[None] = self._process.stop_soon
            pool = ThreadPoolExecutor(concurrency, "foible-user")
            try:
                watching.enter_context(stopped_if_we_die(self._process.pid))
                self._wait_until_listening()
                self._converse(deque(scenarios), pool, concurrency, progress)
                self._linger()
                # Servers finish their background work as they stop, and that is part of the runs.
                Process.stop_all([self._process])
            finally:
                pool.shutdown(wait=False)
                Process.stop_all([self._process], patience=1)
                self.recording.settle()
                for conversation in self._finished:
                    conversation.end()
        self.recording.summary.halt.check()
        if self.attribution.doubted or self.attribution.may_have_misfiled:
            raise _unknown_owner()

    def connect(self, timeout: float) -> http.client.HTTPConnection:
        kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
        return kind(self._address.hostname or "", self._address.port, timeout=timeout)

    def trouble(self, what: str, remedy: str = "") -> FoibleError:
        """Why the service cannot be used. If it has died, that is the reason."""
        if death := self._process.ending(patience=0.5):
            what, remedy = f"the service {death}", f"Its {setting('command')} must run until it is stopped."
        printed = "".join(f"\n  {line}" for line in self.last_lines())
        return self.recording.summary.halt.reason or FoibleError(
            f"{what}.{printed and ' It last printed:'}{printed}", remedy
        )

    def is_alive(self) -> bool:
        return not self._process.ending(patience=0.5) and self._is_listening()

    def last_lines(self) -> list[str]:
        return self._command.last_lines(self._log, self.recording.redactor)

    def _is_listening(self) -> bool:
        with suppress(OSError), closing(self.connect(1)) as connection:
            connection.connect()
            return True
        return False

    def _wait_until_listening(self) -> None:
        """Docker takes connections before the server in it does, so only an answer counts."""
        limit = sorted([self.service.timeout, *_SECONDS_TO_START])[1]
        deadline = time.monotonic() + limit
        while not self._process.ending() and (left := deadline - time.monotonic()) > 0:
            with suppress(OSError, http.client.HTTPException), closing(self.connect(left)) as connection:
                connection.request("HEAD", "/")
                connection.getresponse()
                return self._process.note_descendants()
            time.sleep(0.02)
        raise self.trouble(
            f"the service did not listen at {scrub(self.service.url)} within {limit:g} s",
            f"Check that {setting('service')} has the port that it uses.",
        )

    def _linger(self) -> None:
        """A job in a queue shows no sign of itself until it calls the model."""
        summary, linger = self.recording.summary, self.service.linger
        busy_at, calls = time.monotonic(), summary.exchanges
        latest = busy_at + _MOST_LINGERS * linger
        while time.monotonic() < min(busy_at + linger, latest) and not self._process.ending(patience=0.05):
            if summary.exchanges != calls or self.recording.is_busy:
                busy_at, calls = time.monotonic(), summary.exchanges

    def _converse(
        self, waiting: deque[Scenario], pool: ThreadPoolExecutor, concurrency: int, progress: Progress
    ) -> None:
        total, running, finished = len(waiting), dict[Future[None], _Conversation](), self._finished
        doubted, excused, has_waited = self.attribution.doubted, set[_Conversation](), False
        while waiting or running:
            progress(total - len(waiting) - len(running), total)
            while waiting and len(running) < concurrency:
                conversation = _Conversation(self, waiting.popleft())
                running[pool.submit(conversation.hold, is_first=not (finished or running))] = conversation
                excused.update([conversation] * (concurrency > 1))
            for ended in wait(running, 0.5, FIRST_COMPLETED).done:
                ended.result()
                finished.append(running.pop(ended))
            self.recording.summary.halt.check()
            if doubted and concurrency > 1:
                concurrency = 1
                _logger.warning(
                    "a model call could belong to several conversations, so those are held again, and the "
                    "rest one at a time. To overlap them, have the service pass on the header x-foible-run."
                )
            if not has_waited and any(each.session in doubted and each not in excused for each in finished):
                # The service's work may have lagged more than was known. The pauses now allow for that.
                has_waited = True
                excused.update(finished, running.values())
            # The run of a conversation in doubt gets no end, so readers leave it out.
            for conversation in [each for each in finished if each.session in doubted]:
                if conversation not in excused:
                    raise _unknown_owner()
                finished.remove(conversation)
                self.attribution.forget(conversation.session)
                waiting.append(conversation.scenario)
            while len(finished) > 1 and finished[0].is_old(len(finished)):
                finished.popleft().end()


class _Conversation:
    def __init__(self, runs: ServiceRuns, scenario: Scenario) -> None:
        self._runs, self.scenario = runs, scenario
        self._open_runs, self._attribution = runs.recording.open_runs, runs.attribution
        self._run = begin_run(runs.recording, scenario, service=True)
        self._run.is_relayed = True
        self.session = self._attribution.open(self._run.name)
        self._messages: list[dict[str, str]] = []
        self._cookies: dict[str, str] = {}
        self._previous: Mapping[str, Any] = {}
        self._error: str | None = None
        self._attached: dict[str, str] | None = None

    def hold(self, *, is_first: bool) -> None:
        self._meta = self._runs.script(self.scenario, self._say)
        self._meta |= {} if self._attached is None else {ATTACHED: self._attached}
        watched_until = time.monotonic() + max(_FIRST_PAUSE, self._runs.service.linger) * is_first
        while time.monotonic() < watched_until and not self._attribution.lag:
            time.sleep(0.02)
        if lag := self._attribution.lag:
            time.sleep(min(_PAUSE + lag, self._runs.service.left_open))
        self._finished_at = time.monotonic()
        self._attribution.finish(self.session)

    def is_old(self, finished: int) -> bool:
        age = time.monotonic() - self._finished_at
        is_due = finished > _MOST_LEFT_OPEN or age > self._runs.service.left_open
        return is_due and self._attribution.close(self.session)

    def end(self) -> None:
        is_cut_short = self._run.name in self._runs.recording.summary.halt.cut_short
        if not (is_cut_short or self.session in self._attribution.doubted):
            self._open_runs.end(self._run, self._error, self._meta)

    def _say(self, text: str) -> str | None:
        if self.session in self._attribution.doubted:
            return None
        if self._messages and not self._cookies and self._runs.service.slots <= {"prompt"}:
            raise FoibleError(
                "the service cannot know that this turn continues a conversation: it sets no cookie.",
                f"Put {{session}} or {{messages}} into {setting('request')}.",
            )
        self._messages.append({"role": "user", "content": text})
        self._open_runs.add(self._run, [Input(content=text, ts=now_ms())])
        said = Said("", [])
        self._attribution.begin_turn(self.session, text)
        try:
            said = self._post(text)
        finally:
            self._attribution.end_turn(self.session, said.text)
        self._open_runs.meet(self._run, said.unstored)
        if (attached := said.attached) is not None:
            self._attached = (self._attached or {}) | attached
        if said.error:
            self._fail(self._shown(said.error))
        self._open_runs.add(self._run, [*said.beside_as_calls])
        if said.text.strip():
            self._open_runs.add(self._run, [Output(content=said.text, ts=now_ms())])
        self._messages.append({"role": "assistant", "content": said.text})
        self._previous = {**self._previous, **said.fields}
        # After a failed model call, the service's apology is no ground to go on from.
        return None if said.error or self._run.error else said.text

    def _shown(self, error: str) -> str:
        """Redacted before it is shortened: no pattern would match the half that is left."""
        return one_line(self._open_runs.redactor.error(scrub(error)), 400)

    def _fail(self, error: str) -> None:
        self._error, summary = f"the service failed: {error}", self._runs.recording.summary
        summary.crashes += 1
        printed = "".join(f"\n  {line}" for line in self._runs.last_lines())
        summary.note("service", f"{self.scenario.name}: {self._error}. This is a failed run.{printed}")

    def _post(self, text: str) -> Said:
        runs, service, session = self._runs, self._runs.service, self.session.id
        values = {slot: value_at(self._previous, slot.removeprefix(_PREVIOUS)) for slot in service.slots}
        values |= {
            "port": runs.port,
            **self.scenario.columns,
            "prompt": text,
            "messages": self._messages,
            "session": str(session),
        }
        quoted = {slot: "" if value is None else quote(as_text(value), "") for slot, value in values.items()}
        address = urlsplit(filled(service.url, quoted))
        headers = {
            "content-type": "application/json",
            "x-foible-run": str(session),
            # OpenTelemetry passes this on to the model's provider by itself.
            "traceparent": f"00-{session.hex}-{session.hex[:16]}-01",
        } | ({"cookie": "; ".join(self._cookies.values())} if self._cookies else {})
        body, deadline = bytearray(), time.monotonic() + service.timeout
        try:
            with closing(runs.connect(service.timeout)) as connection:
                path = address._replace(scheme="", netloc="").geturl()
                connection.request(
                    "POST", path, msgspec.json.encode(filled(service.request, values)), headers
                )
                response = connection.getresponse()
                while chunk := response.read1():
                    body += chunk
                    if time.monotonic() > deadline or len(body) > _LONGEST_RESPONSE:
                        raise TimeoutError
        except TimeoutError:
            what = (
                f"the service did not finish its reply to {self.scenario.name} within {service.timeout:g} s"
            )
            raise runs.trouble(what, f"{setting('timeout')} sets the limit.") from None
        except (OSError, http.client.HTTPException) as error:
            # An exception in the midst of a stream ends the response, and the server lives on.
            if not isinstance(error, ConnectionRefusedError) and runs.is_alive():
                return Said("", [], "it broke off its response")
            raise runs.trouble("the service no longer listens") from None
        for cookie in response.headers.get_all("set-cookie", ()):
            self._cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
        content = body.decode(errors="replace")
        if 200 <= response.status < 300:
            runs.has_answered = True
            return read_response(
                content, response.headers.get_content_type(), service.answer_path, "the service", text
            )
        problem = f"HTTP {response.status}: {content}"
        if response.status < 500 and not (runs.has_answered or self._run.has_called):
            remedy = f"Check the path in {setting('service')}, and the JSON in {setting('request')}."
            raise FoibleError(f"the service answered with {self._shown(problem)}", remedy)
        return Said("", [], problem)


def _unknown_owner() -> FoibleError:
    return FoibleError(
        "a model call of the service could belong to several conversations, or to one that was over.",
        f"Check that it keeps sessions apart, by the field that {setting('request')} names. Have it pass on "
        f"the header x-foible-run with its model calls. If they come late, raise {setting('linger')}.",
    )


def _free_port() -> int:
    """Below those that the system hands out, or another server could get it while the service starts."""
    for port in random.SystemRandom().sample(range(20_000, 32_768), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise FoibleError("no free port was found for the service.", f"Put a port into {setting('service')}.")
