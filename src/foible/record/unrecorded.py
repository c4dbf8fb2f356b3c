"""Count the requests that the proxy did not record, and tell which of them ask a model for a reply."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from foible.messages.phrases import counted, one_line
from foible.messages.spelling import setting
from foible.record.exchange import read_request
from foible.record.net import HttpRequest
from foible.report import Unchecked
from foible.trace.credentials import scrub
from foible.trace.redact import Redactor

_MOST_ROUTES = 200
_MOST_SHOWN = 5
_LONGEST_PATH = 200
_ID = re.compile(r"(?<=/)(?:\d+|[a-z]+[_-](?=[a-zA-Z]*\d)[a-zA-Z\d]{8,}|[\da-f-]{16,})(?=/|$)")
_OTHER_WORK = re.compile(
    r"embed|moderat|rerank|count[_-]?tokens|tokeni[sz]e|input_tokens|audio|speech|image|video|guardrail"
    r"|/(?:files|uploads?|vector_stores|cachedcontents|conversations|traces|fine_tuning)\b|/cancel$",
    re.I,
)
_GENERATES = re.compile(
    r"(?:complet(?:e|ions?)|chat|converse|invoke|predict|generate(?:content)?|interactions|batches"
    r"|threads/(?:[^/]+/)?runs)(?:[_-]?(?:with-response-)?stream)?$",
    re.I,
)
_PROMPTS = ("messages", "contents", "prompt", "input", "inputs", "message")


class Route(NamedTuple):
    method: str
    path: str
    is_model_call: bool


def route_of(request: HttpRequest, path: str, redactor: Redactor, *, is_model_call: bool = False) -> Route:
    """`path` is the request's without the proxy's own prefix. It loses its query and its ids."""
    path = unquote(path.partition("?")[0]).rstrip("/") or "/"
    is_model_call = is_model_call or (request.method == "POST" and _asks_a_model(request, path))
    shown = one_line(redactor.text(scrub(path)), _LONGEST_PATH)
    return Route(request.method, _ID.sub("*", shown), is_model_call)


def _asks_a_model(request: HttpRequest, path: str) -> bool:
    if _OTHER_WORK.search(path):
        return False
    if _GENERATES.search(path):
        return True
    try:
        body = read_request(request.body, request.headers.get("content-encoding", ""))[1]
    except (ValueError, RecursionError):
        return False
    return any(body.get(field) for field in _PROMPTS)


def tally(routes: Counter[Route], route: Route) -> None:
    if len(routes) >= _MOST_ROUTES and route not in routes:
        route = Route("", "other paths", route.is_model_call)
    routes[route] += 1


def gaps_in(routes: Counter[Route], allowed: Collection[str] = ()) -> Iterator[Unchecked]:
    """Model calls leave no verdict, unless their path is `allowed`."""
    calls = Counter(
        {
            route: count
            for route, count in routes.items()
            if route.is_model_call and not any(fnmatchcase(route.path, each) for each in allowed)
        }
    )
    if calls:
        yield Unchecked(
            "requests",
            f"{counted(calls.total(), 'model call')} went unrecorded, and so untested: {listed(calls)}.",
            "Call the model through an API that foible records. "
            f"If these calls do not matter here, give their path as {setting('allow_unrecorded')}.",
            blocks=True,
        )
    if others := routes - calls:
        yield Unchecked(
            "requests", f"{counted(others.total(), 'other request')} went unrecorded: {listed(others)}."
        )


def listed(routes: Counter[Route]) -> str:
    ordered = sorted(routes, key=lambda route: (not route.is_model_call, -routes[route], route))
    names = [f"{route.method} {route.path}".strip() for route in ordered[:_MOST_SHOWN]]
    return ", ".join(names) + (f" and {len(routes) - _MOST_SHOWN} more" if len(routes) > _MOST_SHOWN else "")
