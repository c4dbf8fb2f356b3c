"""Find replies that lose the form which the baseline kept: JSON, bare code, an option, a marked answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from foible.diff.detector import Detector, Found, Suite
from foible.diff.findings import least
from foible.diff.observation import Harm, Observation, Shown, Stake, Symptom, count
from foible.diff.replies.forms import LABEL, NUMBER, Form, forms_of, is_asked_for, loss_of
from foible.diff.replies.turns import among, instructions_of, last_prompt, readable, spread, within
from foible.diff.sample import Pair, Sample

_KEPT = 0.8
"""The share of the baseline's replies that makes a form the suite's."""
_FEWEST_SCENARIOS = 5
_LEARNT_FROM = 1000
_EXCERPT = 200


def _show(seen: Observation) -> Shown:
    form, kept = seen.facts
    was, now = least(s.replies[-1] for s in kept), least(s.replies[-1] for s in seen.showing)
    if form.name.startswith("marked"):
        was, now = (f"…{text[-_EXCERPT:]}" if len(text) > _EXCERPT else text for text in (was, now))
    return Shown(was, now, {"form": form.name})


LOST = Symptom(
    "reply_format", "the reply {loss}", "the reply often {loss}", _show, "output", stake=Stake.FORM
)


class ReplyForm(Detector):
    kinds = ("reply_format",)
    pairs = ("scenario", "population")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._forms_of = cache(forms_of)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not self._may_have_forms(pair):
            return
        pair_read = within(pair, readable(pair.before), readable(pair.after, earlier))
        forms = {id(sample): self._forms(sample) for sample in pair_read.before + pair_read.after}
        lost: set[int] = set()
        for form in dict.fromkeys(form for each in sorted(set(forms.values())) for form in each):
            if (harm := self._harm(form, pair_read.before, forms, pair.population)) is None:
                continue
            kept = [sample for sample in pair_read.before if form in forms[id(sample)]]
            lacking = {key for key, each in forms.items() if form not in each}
            for seen in count(LOST, pair_read, among(lacking), harm=harm, topic=form.name):
                if not (seen.showing and lost.issuperset(map(id, seen.showing))):
                    losses = Counter(sorted(loss_of(form, sample.replies[-1]) for sample in seen.showing))
                    seen.pair, seen.facts = pair, (form, kept)
                    seen.words = {"loss": max(losses, key=losses.__getitem__, default="")}
                    lost.update(map(id, seen.showing))
                    yield seen

    def _may_have_forms(self, pair: Pair) -> bool:
        return any("[" in reply or "\n" in reply or self._forms_of(reply) for reply in pair.replies)

    def _forms(self, sample: Sample) -> tuple[Form, ...]:
        reply = sample.replies[-1]
        return self._forms_of(reply, _request(sample)) if "[" in reply else self._forms_of(reply)

    def _harm(
        self, form: Form, before: list[Sample], forms: dict[int, tuple[Form, ...]], is_population: bool
    ) -> Harm | None:
        """None where nothing shows that a program needs the form."""
        keeping = sum(form in forms[id(sample)] for sample in before)
        is_kept_here = bool(before) and keeping >= _KEPT * len(before)
        if is_kept_here and (
            not form.by_chance or (not is_population and is_asked_for(form, _request(before[0])))
        ):
            return Harm.BREAKS
        if form not in self._of_the_suite:
            return None
        # Short answers to questions are terse with no program to read them. Labels that recur are not those.
        is_natural = form is NUMBER or (form is LABEL and not self._labels_recur) or "answer is" in form.name
        return Harm.NONE if is_natural else Harm.BREAKS

    @cached_property
    def _baseline(self) -> list[Sample]:
        return spread(readable(self.suite.baseline), _LEARNT_FROM)

    @cached_property
    def _of_the_suite(self) -> set[Form]:
        if len({sample.run.first_input for sample in self._baseline}) < _FEWEST_SCENARIOS:
            return set()
        counts = Counter(form for sample in self._baseline for form in self._forms(sample))
        return {form for form, times in counts.items() if times >= _KEPT * len(self._baseline)}

    @cached_property
    def _labels_recur(self) -> bool:
        labels = {sample.replies[-1].strip() for sample in self._baseline}
        return 1 < len(labels) <= len({sample.run.first_input for sample in self._baseline}) / 2


def _request(sample: Sample) -> str:
    return f"{instructions_of(sample)}\n{last_prompt(sample)}"
