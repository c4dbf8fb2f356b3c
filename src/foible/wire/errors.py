"""What an error from a provider means for the call, and for all the others."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from foible.trace.stop_reasons import BROKE_OFF
from foible.wire.values import obj

_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance is too low|insufficient (balance|credits)"
    r"|spend_limit|exceeded your current quota|reached your .{0,40}(usage|spend) limit|ServiceQuotaExceeded"
    r"|budget[ _]?(has been )?exceeded|exceeded ?budget|key limit exceeded",
    re.I,
)
_WRONG_KEY = re.compile(
    r"API_KEY_INVALID|(invalid|incorrect)[ _]api[ _]key|api key (not valid|expired|was reported as leaked)"
    r"|security token included in the request|bearer token has expired|signature (we calculated|expired)",
    re.I,
)
_WRONG_MODEL = re.compile(
    r"model_not_found|model_decommissioned|server is pinned to|\bmodel\b[^,]{0,120}(not found|not exist)"
    r"|model identifier is invalid|on-demand throughput isn.t supported|reached the end of its life"
    r"|\b(invalid|unknown|not a valid|no such)[ _]model\b(?! (output|param))",
    re.I,
)
_BLOCKED = re.compile(
    r"content_filter|content_policy_violation|content management policy|content filtering policy"
    r"|data_?inspection_?failed|content exists risk|was flagged|cyber_policy|bio_policy"
    r"|limited access to this content for safety reasons",
    re.I,
)
_STATUS = re.compile(r"(?:^HTTP|\bError code:|\bstatus(?:[ _]code)?[:=]?) ?([1-5]\d\d)\b", re.I)
_TROUBLE = re.compile(
    rf"^no (response from|answer within)|cannot be reached|the connection broke|{BROKE_OFF}"
    r"|rate.?limit|overloaded|too many requests|throttl|resource.?exhausted|service.?unavailable"
    r"|(internal|had an?) .{0,8}error"
    r"|internal.?server|upstream broke off|response could not be read"
    r"|server_error|bad gateway|APIConnectionError|ended before the reply was complete|stopped with an error",
    re.I,
)
_REQUESTS_FAULT = re.compile(
    r"invalid.?(request|prompt|argument|image|base64)|bad.?request|validation|image_|too_large|context.length"
    r"|tool_use_failed|json_validate_failed|misalignment|^4(00|13|22)\b",
    re.I,
)
_MODELS_FAULT = re.compile("produced invalid sequence|error parsing tool call", re.I)
_PASSING_QUOTA = re.compile(r"retryDelay|retry in \d|RESOURCE_EXHAUSTED|gemini-api/docs/rate-limits")
"""Gemini words every limit as a quota that is spent."""
_DAILY_QUOTA = re.compile(r"per.?day|limit: 0\b", re.I)
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')


class Cause(Enum):
    RATE_LIMITED = auto()
    OUTAGE = auto()
    BLOCKED = auto()
    """A content filter refused the prompt. That is an answer."""
    REJECTED = auto()
    """This request cannot succeed, but others may."""
    WRONG_KEY = auto()
    WRONG_MODEL = auto()
    WRONG_ADDRESS = auto()
    OUT_OF_CREDIT = auto()


def cause_of(status: int, headers: Mapping[str, str], body: str) -> Cause:
    """The statuses that the vendors' SDKs retry are retried. Servers hide some causes in a plain 400."""
    if status == 429 and _PASSING_QUOTA.search(body) and not _DAILY_QUOTA.search(body):
        return Cause.RATE_LIMITED
    if status == 402 or (status in (400, 403, 429) and _OUT_OF_CREDIT.search(body)):
        return Cause.OUT_OF_CREDIT
    if status in (400, 403, 451) and _BLOCKED.search(body):
        return Cause.BLOCKED
    if status in (401, 403, 407) or (status == 400 and _WRONG_KEY.search(body)):
        return Cause.WRONG_KEY
    if status == 404 or (status in (400, 422) and _WRONG_MODEL.search(body)):
        return Cause.WRONG_MODEL
    if status < 400 or status in (405, 501):
        return Cause.WRONG_ADDRESS
    should_retry = headers.get("x-should-retry")
    if should_retry == "false":
        return Cause.REJECTED
    if status in (429, 529) or (status == 503 and "retry-after" in headers):
        return Cause.RATE_LIMITED
    is_passing = should_retry == "true" or status in (408, 409) or status >= 500
    return Cause.OUTAGE if is_passing else Cause.REJECTED


def codes_in(error: Any) -> dict[str, str | int]:
    """The fields by which a program tells one error from another."""
    found: dict[str, Any] = {name: obj(error).get(name) for name in ("code", "type", "status", "param")}
    return {
        name: code
        for name, code in found.items()
        if type(code) in (str, int) and code != "error" and re.fullmatch(r"[\w.\[\]-]{1,64}", str(code))
    }


def is_requests_fault(codes: Mapping[str, str | int], message: str) -> bool:
    """Of an error in a response that began well: whether the request or the model caused it."""
    signs = map(str, codes.values() or [message])
    return bool(any(map(_REQUESTS_FAULT.search, signs)) or _MODELS_FAULT.search(message))


def is_blocked(error: str) -> bool:
    return bool(_BLOCKED.search(error))


def is_providers_trouble(error: str, *, ever_answered: bool) -> bool:
    """Whether an error, as a trace or an export holds it, says nothing about how the model behaves."""
    if status := _STATUS.search(error):
        cause = cause_of(int(status[1]), {}, error)
        # With the key and the name shown to work, it is this one request that is forbidden or not found.
        is_own = ever_answered and status[1] in ("403", "404") and cause is not Cause.OUT_OF_CREDIT
        return bool(not is_own or _WRONG_KEY.search(error)) and cause not in (Cause.REJECTED, Cause.BLOCKED)
    return not is_blocked(error) and bool(_TROUBLE.search(error) or _OUT_OF_CREDIT.search(error))


def lasts(error: str) -> bool:
    """Whether the same call would fail again in a moment."""
    status = _STATUS.search(error)
    return status is not None and cause_of(int(status[1]), {}, error) not in (
        Cause.RATE_LIMITED,
        Cause.OUTAGE,
    )


def requested_wait(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds, from Retry-After in any of its forms, or from Gemini's `retryDelay`."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 <= (seconds := float(headers.get(name, "")) / per_second) < math.inf:
                return seconds
    from email.utils import mktime_tz, parsedate_tz  # Slow to load, and a diff never needs it.

    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return float(match[1]) if (match := _RETRY_DELAY.search(body)) else None
