"""Tell which of a service's conversations a model call is for.

One process serves them all, so its calls come to the same address. A call belongs to the conversation whose
session it carries, or else to the one that it quotes: the user's words, the replies, the ids of tool calls.
Where that leaves several, none of them can be trusted, and all are put in doubt.
"""

import math
import re
import threading
import time
import uuid
from collections import deque
from collections.abc import Mapping

from foible.outcome.values import leaves
from foible.record.exchange import Exchange
from foible.trace.tool_errors import as_text
from foible.wire.reply import Reply, Turn

_LONG = 16
"""A shorter text occurs by chance, so it counts only as a whole message."""
_LONG_ARGUMENT = 32
_REMEMBERED = 128
_SESSION = re.compile(r"[0-9a-f]{32,}")


class ServiceSession:
    """One conversation with the service."""

    def __init__(self, run: str) -> None:
        self.run, self.id = run, uuid.uuid4()
        self.said: list[str] = []
        self.marks: set[str] = set()
        """What its model calls may quote."""
        self.asking: str | None = None
        """The user's turn that awaits its reply."""
        self.replied_at = time.monotonic()
        self.expects_call = False
        """Its turn has just begun, or its tools are running."""
        self.rivals: set[ServiceSession] = set()
        """Those that quoted as much of a call that it was given."""
        self.is_closed = False
        """Its run has ended, and takes no more calls."""
        self.is_dropped = False

    @property
    def has_one_too_many(self) -> bool:
        """Whether a call now would show that an earlier one may have been a rival's."""
        return bool(self.rivals) and not self.expects_call

    def is_asking_in(self, text: str) -> bool:
        return bool(self.asking and re.search(rf"(?<!\w){re.escape(self.asking)}(?!\w)", text))


class Attribution:
    """Safe to call from any thread."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._open: dict[str, ServiceSession] = {}
        self._finished: deque[ServiceSession] = deque(maxlen=_REMEMBERED)
        self.doubted: set[ServiceSession] = set()
        self.lag = 0.0
        """The longest after a reply that the service has made a call for it, in seconds."""
        self._soonest_guess = math.inf
        """Of the calls that quoted nothing, the least time since an earlier conversation's last reply."""

    @property
    def may_have_misfiled(self) -> bool:
        """Whether such a call came when, as is now known, that conversation's work could still go on."""
        return self._soonest_guess < self.lag * 1.1

    def open(self, run: str) -> ServiceSession:
        with self._changed:
            self._open[run] = session = ServiceSession(run)
            return session

    def must_wait(self, text: str) -> bool:
        """Of two turns in the same words, the second waits until the first has made its call."""
        return any(each.expects_call and each.asking == text for each in self._open.values())

    def begin_turn(self, session: ServiceSession, text: str) -> None:
        text = _squeezed(text)
        with self._changed:
            self._changed.wait_for(lambda: not self.must_wait(text))
            session.said.append(text)
            session.marks.add(text)
            session.asking, session.expects_call = text, True

    def end_turn(self, session: ServiceSession, reply: str) -> None:
        with self._changed:
            session.marks.add(_squeezed(reply))
            session.asking, session.expects_call = None, False
            session.replied_at = time.monotonic()
            self._changed.notify_all()

    def finish(self, session: ServiceSession) -> None:
        with self._changed:
            self._finished.append(self._open.pop(session.run))

    def close(self, session: ServiceSession) -> bool:
        """Whether its run may end now."""
        with self._changed:
            session.is_closed = session not in self._live()
            return session.is_closed

    def forget(self, session: ServiceSession) -> None:
        """A session in doubt is held again as a new one. Calls that it still makes go to its own run."""
        with self._changed:
            self.doubted.remove(session)
            session.is_dropped = True

    def heard(self, run: str | None, reply: Reply) -> None:
        arguments = (value for call in reply.calls for _, value in leaves(call.args))
        marks = [reply.id, reply.text, *(call.id for call in reply.calls)]
        marks += [value for value in arguments if type(value) is str and len(value) >= _LONG_ARGUMENT]
        with self._changed:
            for session in (each for each in (*self._open.values(), *self._finished) if each.run == run):
                session.marks.update(_squeezed(mark) for mark in marks if mark)
                session.expects_call |= bool(reply.calls and session.asking)

    def run_of(self, exchange: Exchange, headers: Mapping[str, str]) -> str | None:
        """None for a call that the service makes as it starts."""
        setup, messages = exchange.api.split(exchange.body)
        turns = exchange.api.history(messages)
        system = [turn.text for turn in turns if turn.role == "system"]
        # Not the tools' results, nor the system prompt's words: they may tell of other conversations.
        tags = set(_SESSION.findall(as_text([*headers.values(), setup, system]).replace("-", "")))
        parts = [exchange.api.link(setup), *(turn.id for turn in turns)]
        parts += [turn.text for turn in turns if turn.role != "system"]
        texts = {_squeezed(part) for part in parts if part} - {""}
        with self._changed:
            known = [*self._open.values(), *self._finished]
            tagged = [each for each in known if any(each.id.hex in tag for tag in tags)]
            candidates = tagged if len(tagged) == 1 else self._candidates(known, texts, turns)
            if len(candidates) == 1:
                candidates += _continued_by(candidates[0], turns, known)
            if len(candidates) > 1 or any(each.is_closed or each.has_one_too_many for each in candidates):
                self.doubted.update(each for each in _with_rivals(candidates) if not each.is_dropped)
            elif candidates:
                candidates[0].expects_call = False
                self._changed.notify_all()
            # Of several, the one that replied last is the likeliest owner.
            idle = [each.replied_at for each in candidates if each.asking is None]
            if idle and (len(candidates) == 1 or len(self._open) <= 1):
                self.lag = max(self.lag, time.monotonic() - max(idle))
            return candidates[0].run if candidates else None

    def _live(self) -> list[ServiceSession]:
        """A rival may be the true owner of a call, so it counts until that conversation is over."""
        return [*self._open.values(), *_with_rivals([*self._open.values()]).difference(self._open.values())]

    def _candidates(
        self, known: list[ServiceSession], texts: set[str], turns: list[Turn]
    ) -> list[ServiceSession]:
        whole = "\n".join(texts)
        quotes = {
            each: found
            for each in known
            if (found := {m for m in each.marks if m in texts or (len(m) >= _LONG and m in whole)})
        }
        live = self._live()
        quoted = {each: quotes[each] for each in live if each in quotes}
        best = _most_quoted(quotes)
        asked = [each for each in live if each.is_asking_in(whole)]
        if best and quoted.keys().isdisjoint(best):
            # Work in the background, or else a service that remembers an earlier conversation.
            news = _after_replies(best, turns)
            best += [each for each in asked if each.is_asking_in(news)]
        elif not (best := _most_quoted(quoted)):
            if live and self._finished and not quoted:
                self._soonest_guess = min(
                    self._soonest_guess, time.monotonic() - self._finished[-1].replied_at
                )
            return list(quoted) or live or list(self._finished)[-1:]
        # The replies to one that is in doubt may have been filed under another.
        best += [each for each in asked if each in self.doubted and each not in best]
        # A wrong choice here comes to light: when its own call comes, the session has one too many.
        expecting = [each for each in best if each.expects_call and each in asked]
        if len(best) > 1 and len(expecting) == 1:
            expecting[0].rivals.update(best)
            return expecting
        return best


def _with_rivals(sessions: list[ServiceSession]) -> set[ServiceSession]:
    found, new = set[ServiceSession](), set(sessions)
    while new:
        found |= new
        new = {rival for each in new for rival in each.rivals} - found
    return found


def _continued_by(
    session: ServiceSession, turns: list[Turn], known: list[ServiceSession]
) -> list[ServiceSession]:
    """The others whose history this one's call goes on from, as when a service ignores the session."""
    said = [_squeezed(turn.text) for turn in turns if turn.role == "user"]
    if len(said) <= len(session.said):
        return []
    foreign = {_squeezed(turn.text) for turn in turns if turn.role == "assistant"} - session.marks - {""}
    return [each for each in known if each.said[:1] == said[:1] and not foreign.isdisjoint(each.marks)]


def _after_replies(sessions: list[ServiceSession], turns: list[Turn]) -> str:
    """What a call says once it has gone through these sessions' history."""
    texts: list[str] = []
    for turn in turns:
        text = _squeezed(turn.text)
        if text and turn.role == "assistant" and any(text in each.marks for each in sessions):
            texts.clear()
        elif turn.role != "system":
            texts.append(text)
    return "\n".join(texts)


def _most_quoted(quotes: dict[ServiceSession, set[str]]) -> list[ServiceSession]:
    """The sessions that account for every quotation."""
    everything = set[str]().union(*quotes.values())
    return [
        session
        for session, own in quotes.items()
        if all(any(mark in longer for longer in own) for mark in everything - own)
    ]


def _squeezed(text: str) -> str:
    return " ".join(text.split())
