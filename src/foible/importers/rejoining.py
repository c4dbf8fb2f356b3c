"""Finds the agent of a call that a tracer put in a trace of its own, by their times and what they share."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from foible.importers.span import Span

_MOST_AT_ONCE = 256
_CLOCK_ERROR = 5000
"""Microseconds. JavaScript rounds the start of a span, and not its duration."""


@dataclass(slots=True)
class _Agent:
    span: Span
    clues: set[str]
    busy_until: int = 0


def rejoined(spans: Iterable[tuple[Span, bool]]) -> Iterator[tuple[Span, Span]]:
    """Each call that has lost its agent, with that agent. `spans` come by start, marked if orphans."""
    running: deque[_Agent] = deque(maxlen=_MOST_AT_ONCE)
    for span, is_orphan in spans:
        start, end, clues = span.start or 0, span.end or 0, set(span.clues or ())
        while running and (running[0].span.end or 0) < start:
            running.popleft()
        if span.kind == "agent":
            running.append(_Agent(Span(id=span.id, trace=span.trace, end=end), clues))
            continue
        # An agent that has calls of its own did not lose any.
        if not is_orphan:
            for own in [
                agent for agent in running if (agent.span.trace, agent.span.id) == (span.trace, span.parent)
            ]:
                running.remove(own)
            continue
        around = [a for a in running if (a.span.end or 0) + _CLOCK_ERROR >= end and a.clues & clues]
        if around:
            agent = max(
                around, key=lambda a: (a.span.id == span.parent, len(a.clues & clues), a.busy_until <= start)
            )
            agent.clues |= clues
            agent.busy_until = max(agent.busy_until, end)
            yield span, agent.span
