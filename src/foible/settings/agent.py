"""The settings of the jobs that run an agent: record, play, swap and a diff check."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from foible.messages.spelling import setting
from foible.options import REQUIRED, Settings, option
from foible.options.values import (
    ADDRESS,
    JSON_FIELDS,
    MODEL,
    SHARD,
    VARIABLE,
    Value,
    command_words,
    number,
    once_each,
    path,
    text,
    texts,
    whole,
)
from foible.settings.shared import RedactSettings, VerdictSettings
from foible.trace.read import StrPath
from foible.wire.prices import Price, parse_price

if TYPE_CHECKING:
    from foible.ask.model import Model

MAX_SAMPLES = 12
SECONDS_FOR_A_SCENARIO = 600
SECONDS_TO_LINGER = 5
_MOST_PROCESSES = 256
_WORDS = texts("COMMAND")


def _command(command: Any) -> Any:
    if not isinstance(command, str):
        return _WORDS.read(os.fspath(word) if isinstance(word, os.PathLike) else word for word in command)
    return command_words(command)


def _prices(prices: Any) -> Mapping[str, Price]:
    return prices if isinstance(prices, Mapping) else once_each(map(parse_price, prices))


COMMAND = _WORDS._replace(read=_command)


@dataclass(frozen=True, kw_only=True)
class ScenarioSettings(Settings):
    scenarios: StrPath | None = option(
        None,
        path(),
        "A CSV, JSON Lines or YAML file of inputs. The command runs once for each, "
        "with the input on standard input and in FOIBLE_INPUT.",
    )
    prompt: str | None = option(
        None, text(), "A template for the input, in which {column} is a scenario's cell.", needs="scenarios"
    )
    user: "str | Callable[..., Any] | Model | None" = option(
        None, MODEL, "A model that plays whoever a scenario's user column describes.", needs="scenarios"
    )
    max_turns: int = option(20, whole(), "The most turns that this user takes.", needs="user")
    shard: str | tuple[int, int] | None = option(
        None, SHARD, "Run only this part of the scenarios, such as 1/4.", contract=False, needs="scenarios"
    )
    concurrency: int | None = option(
        None, whole(1, _MOST_PROCESSES), "The most scenarios at once.", shown=1, needs="scenarios"
    )
    timeout: float | None = option(
        None,
        number("SECONDS", 0.001, 10**6),
        "Stop the command after this long, and fail its run.",
        shown=f"{SECONDS_FOR_A_SCENARIO} for a scenario, or without a model call",
    )


@dataclass(frozen=True)
class AgentSettings(ScenarioSettings):
    command: Sequence[str] = option(
        (),
        COMMAND,
        "Runs the agent, from the contract's folder and without a shell. Its tools really run.",
        flag=False,
    )
    _: KW_ONLY
    target: str | None = option(None, ADDRESS, "Send requests to this origin, instead of to their vendor.")
    service: str | None = option(
        None,
        ADDRESS,
        "COMMAND starts a server: post each turn of the scenarios to this address.",
        needs="scenarios",
    )
    linger: float | None = option(
        None,
        number("SECONDS", 0, 3600),
        "How long the service may go on working after its last reply.",
        shown=SECONDS_TO_LINGER,
        needs="service",
    )
    request: dict[str, Any] = option(
        {},
        JSON_FIELDS,
        "The JSON to post to a service or an application's address. A service's may hold {session}.",
        shown='{"prompt": "{prompt}"}',
    )
    answer_path: str | None = option(None, text("PATH"), "Where its response has the answer: data.0.text")

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        service, command = setting("service"), setting("command")
        if "service" in given and "command" not in given:
            yield "service", f"{service} needs the {command} that starts it, so that its calls are recorded."
        if "command" in given and "service" not in given:
            for name in sorted(given.keys() & {"request", "answer_path"}):
                yield name, f"{setting(name)} would do nothing to a {command} without {service}."
        yield from super().conflicts(given)


@dataclass(frozen=True, kw_only=True)
class RecordSettings(AgentSettings, RedactSettings):
    out: StrPath = option(
        REQUIRED, path("TRACE"), "The trace to write. One that exists gets more samples.", flag="-o"
    )
    port: int | None = option(
        None, whole(0, 65535, "PORT"), "The port to listen on; 0 picks a free one.", shown=4141
    )
    run: str | None = option(
        None, text("NAME"), "The scenario of requests that name none.", excludes="scenarios"
    )
    model: str | None = option(None, text("NAME"), "Rewrite the model that each request asks for.")
    repeat: int | None = option(None, whole(), "Run COMMAND this often.", shown=1, needs="command")
    price: Mapping[str, Price] = option(
        {},
        Value("MODEL=IN,OUT", _prices, repeats=True),
        "A model's dollars for a million input and output tokens.",
    )
    max_cost: float | None = option(
        None, number("USD"), "Stop before the calls cost more dollars than this.", needs="command"
    )
    base_url: str | None = option(None, ADDRESS, "The server of the user's model.", needs="user")
    key_env: str | None = option(None, VARIABLE, "The variable that holds that server's key.", needs="user")

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        for name in sorted(given.keys() & {"scenarios", "timeout"} if "command" not in given else ()):
            yield name, f"{setting(name)} would do nothing without {setting('command')}."
        yield from super().conflicts(given)


@dataclass(frozen=True)
class PlaySettings(ScenarioSettings, VerdictSettings, RedactSettings):
    trace: StrPath = option(REQUIRED, path("TRACE", "any"), "The trace whose replies are served.", flag=False)
    command: Sequence[str] = option(REQUIRED, COMMAND, "Runs the application.", flag=False)
    _: KW_ONLY
    repeat: int = option(1, whole(), "Run each scenario this often. Each time plays another of its samples.")
    ignore: Iterable[str] = option(
        (), texts("FIELD"), "A field of the request that may differ, such as model."
    )
