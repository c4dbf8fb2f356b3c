"""Put a diff's open scenarios to a judge: in one batch, within one budget, and never twice once settled."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from foible.ask.backend import CostLimitReached, words_of
from foible.ask.caller import CallCounts, Caller, show_progress
from foible.ask.loop import LoopThread
from foible.ask.model import Model
from foible.ask.resume import digest, identity
from foible.ask.session import backend_of
from foible.ask.spend import Spend
from foible.data.files import reading, writing
from foible.diff.comparison import Comparison, Difference
from foible.diff.judge import (
    Said,
    agreed,
    by_entailment,
    combined,
    control,
    pairs_of,
    parse,
    prose_of,
    questions,
)
from foible.diff.policy import RULED
from foible.errors import FoibleError
from foible.messages.phrases import counted, one_line
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.report import Report, Unchecked
from foible.settings.diff import LOCAL_JUDGE, ComparisonSettings
from foible.trace.credentials import Secrets
from foible.trace.events import LlmCall
from foible.trace.names import WORK_FOLDER
from foible.wire.api import Question

DEFAULT_DOLLARS = 1.0
MOST_CALLS = 2000
"""Where the user sets no limit. The second holds where the price is unknown."""
LONGEST_QUESTION = 600_000
"""In characters. A run is never cut, since the part left out may be the source that settles it."""
_TIES_TO_DOUBT = 10
_CONTROLS = 5
_MOST_WITH_CLAIMS = 10
_MOST_CLAIMS = 3
_FEWEST_WORDS = 4
"""A shorter reply is one claim at most, and the finding quotes it."""
_NOT_REACHED = "its limit was reached"
_UNSEEN = "it cannot be shown what differs, such as sources, a file, an id or a score"


class Judged(NamedTuple):
    rulings: dict[str, Comparison]
    label: str
    cost: float | None = None
    unchecked: Sequence[Unchecked] = ()


def judge(
    waiting: Sequence[Difference], settings: ComparisonSettings, spend: Spend | None, *, asks: bool = True
) -> Judged:
    """`spend` is that of the whole command. Unless it `asks`, only earlier rulings are given."""
    if settings.judge == LOCAL_JUDGE:
        return Judged(dict(_by_entailment(waiting if asks else ())), LOCAL_JUDGE)
    assert settings.judge
    given = {"base_url": settings.base_url, "key_variable": settings.key_env, "price": settings.price}
    model = replace(Model.of(settings.judge), **{k: v for k, v in given.items() if v})  # type: ignore[arg-type]
    command = spend or Spend(settings.max_cost)
    budget = _BUDGETS.setdefault(command, _Budget(model.max_cost))
    asker = _CachedJudge(model, budget, command)
    asked = {
        each.scenario: [questions(*pair, settings.rubric) for pair in pairs_of(each)] for each in waiting
    }
    if asks:
        asker.ask([both for pairs in asked.values() for both in pairs], settings.progress)
    rulings, left = {}, Counter[str]()
    left.update(_UNSEEN for each in waiting if asks and each.unseen)
    for scenario, pairs in asked.items():
        if ruling := combined([asker.ruling(both) for both in pairs]):
            rulings[scenario] = ruling
        elif asks and pairs:
            left[next(asker.failure(both) for both in pairs if not asker.ruling(both))] += 1
    if asks and len(rulings) >= _TIES_TO_DOUBT and all(each.result == "same" for each in rulings.values()):
        # A judge that ties whatever it is shown would pass any model.
        tied = [each for each in waiting if each.scenario in rulings][:_CONTROLS]
        controls = [control(each, settings.rubric) for each in tied]
        asker.ask(controls, settings.progress)
        found = {ruling.result for both in controls if (ruling := asker.ruling(both))}
        if "worse" not in found:
            why = "it tied every pair, even a run with one that did nothing"
            left[why if found else asker.failure(controls[0])] += len(rulings)
            rulings = {}
    return Judged(rulings, model.label, budget.total, [_gap(why, count) for why, count in left.items()])


def _gap(why: str, count: int) -> Unchecked:
    step = f"Raise {setting('max_cost')}: what it settled is kept." if why == _NOT_REACHED else ""
    return Unchecked("judge", f"The judge left {counted(count, 'scenario')} open: {why}.", step)


class _Budget(Spend):
    """What one command has had of its judge, over all its reruns, candidates and checks."""

    def __init__(self, limit: float | None) -> None:
        super().__init__(DEFAULT_DOLLARS if limit is None else limit)
        self.results: dict[str, Comparison | str] = {}
        """By pair of questions, the ruling, or why there is none."""
        self._calls = 0

    def add(self, model: str, call: LlmCall) -> None:
        super().add(model, call)
        self._calls += 1

    def has_room(self, model: str, in_flight: int) -> bool:
        if self._calls and self.total is None:
            return self._calls + in_flight < MOST_CALLS
        return super().has_room(model, in_flight)

    def exhausted(self, model: str) -> FoibleError:
        return CostLimitReached(_NOT_REACHED)


_BUDGETS = WeakKeyDictionary[Spend, _Budget]()


class _CachedJudge:
    """Asks both orders of each pair. Only a ruling that they agree on goes to the disk."""

    def __init__(self, model: Model, budget: _Budget, command: Spend) -> None:
        self._model, self._budget, self._results = model, budget, budget.results
        # What the user's own function spends cannot be seen, so only its calls are counted.
        self._limit = budget if command.limit is None or model.is_users_own else command
        self._name = digest(identity("judge", model), model.base_url)
        # A function has no name that says when it was changed.
        self._file = WORK_FOLDER / "judge" / f"{self._name}.rulings" if isinstance(model.spec, str) else None
        if self._file and self._file.exists():
            with reading(self._file):
                for line in self._file.read_bytes().splitlines():
                    with suppress(msgspec.DecodeError):
                        key, ruling = msgspec.json.decode(line, type=tuple[str, Comparison])
                        self._results[key] = ruling

    def ruling(self, both: tuple[str, str]) -> Comparison | None:
        result = self._results.get(self._key(both))
        return result if isinstance(result, Comparison) else None

    def failure(self, both: tuple[str, str]) -> str:
        return str(self._results.get(self._key(both), _NOT_REACHED))

    def ask(self, pairs: Sequence[tuple[str, str]], progress: Progress) -> None:
        for both in (both for both in pairs if len(both[0]) > LONGEST_QUESTION):
            self._results[self._key(both)] = f"the runs are longer than {LONGEST_QUESTION:,} characters"
        new = [both for both in dict.fromkeys(pairs) if self._key(both) not in self._results]
        if not new:
            return
        # Only a limit that the user set needs a known price.
        stated = Spend(self._model.max_cost) if self._limit is self._budget else self._limit
        backend, caller = backend_of(self._model, stated, "judge"), Caller(self._model, self._limit)
        counts, said = CallCounts(self._model.label), dict[str, Said | str]()
        counts.planned = 2 * len(new)

        async def put(text: str, both: tuple[str, str]) -> None:
            question = Question(text, self._model.system, temperature=0.0, max_tokens=self._model.max_tokens)
            completion = await caller.call(partial(backend.complete, question))
            if self._limit is not self._budget:
                self._budget.add(self._model.name, completion.call)
            error = completion.call.error
            fault = f"its calls failed ({one_line(error, 200)})" if error else "its replies gave no verdict"
            said[text] = (None if completion.is_truncated else parse(words_of(completion))) or fault
            if all(each in said for each in both):
                self._keep(both, said[both[0]], said[both[1]])
            counts.count(error)
            show_progress(progress, [counts], self._budget)
            if not counts.answered:
                counts.check()

        with LoopThread() as loop, redirect_stdout(sys.stderr), suppress(CostLimitReached):
            try:
                loop.run(caller.work(partial(put, text, both) for both in new for text in both))
            except FoibleError as error:
                # It ran out of credit or went down on the way. What it did settle is still worth a report.
                if isinstance(error, CostLimitReached) or not counts.answered:
                    raise
                for both in new:
                    self._results.setdefault(
                        self._key(both), f"its calls failed ({one_line(str(error), 200)})"
                    )
            finally:
                loop.run(backend.close())

    def _keep(self, both: tuple[str, str], one: Said | str, other: Said | str) -> None:
        key = self._key(both)
        if isinstance(one, str) or isinstance(other, str):
            self._results[key] = one if isinstance(one, str) else str(other)
        elif (ruling := Secrets().value(agreed(one, other))) is None:
            self._results[key] = "it was unsure, or the order of the runs swayed it"
        else:
            self._results[key] = ruling
            if self._file:
                with writing(self._file):
                    self._file.parent.mkdir(parents=True, exist_ok=True)
                    with self._file.open("ab") as file:
                        file.write(b"\n" + msgspec.json.encode([key, ruling]))

    def _key(self, both: tuple[str, str]) -> str:
        return digest(self._name, both[0])


def _by_entailment(waiting: Sequence[Difference]) -> Iterator[tuple[str, Comparison]]:
    """It is too weak to overrule a reader that has found a difference."""
    for each in waiting:
        is_unread = each.comparison.result == "unknown" and not each.changes_writes
        if is_unread and (ruling := combined([by_entailment(*pair) for pair in pairs_of(each)])):
            yield each.scenario, ruling


def add_claims(report: Report, differences: Sequence[Difference]) -> None:
    """Say, of the first findings about replies in prose, which claims were lost, added or reversed."""
    replies = {each.scenario: each for each in differences if not each.changes_writes}
    # A ruling is shown in place of its scenario's other findings.
    standing = [each for each in report.findings if each.outcome and each.stake == "answer"]
    standing.sort(key=lambda each: (each.outcome == "better", each.kind != RULED))
    left = _MOST_WITH_CLAIMS
    for finding in standing:
        if not left or not (difference := replies.pop(finding.run, None)):
            continue
        before, after = (
            prose_of(each.run for each in side) for side in (difference.before, difference.after)
        )
        if not before or not after or max(len(text.split()) for text in before + after) < _FEWEST_WORDS:
            continue
        from foible.text.contradictions import compare_claims

        try:
            claims = compare_claims(before, after)
        except FoibleError as error:
            report.add_unchecked([Unchecked("claims", f"The replies' claims were not compared: {error}")])
            return
        left -= 1
        finding.detail = finding.detail | {"claims": claims._asdict()}
        finding.notes += [f'Reversed: "{old}" is now "{new}"' for old, new in claims.reversed[:_MOST_CLAIMS]]
        finding.notes += [f'Lost: "{claim}"' for claim in claims.lost[:_MOST_CLAIMS]]
        finding.notes += [f'Added: "{claim}"' for claim in claims.added[:_MOST_CLAIMS]]
