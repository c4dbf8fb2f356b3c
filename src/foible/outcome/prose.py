"""Compares prose: by contradiction, by the answer to a closed question, and by the baseline's variation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise, permutations, product, zip_longest
from statistics import fmean, median
from typing import Literal, NamedTuple

from foible.data.groups import grouped
from foible.outcome import english
from foible.outcome.answer import (
    MOST_WORDS,
    SHORT_PROMPT,
    Question,
    Reply,
    answering,
    read_question,
    read_reply,
)
from foible.outcome.terms import Term, is_measure, keys_in, same_figure, same_name, terms_in
from foible.text.sentences import plain, split_sentences, strip_thinking
from foible.text.words import stem, words
from foible.trace.tags import hidden_as_in, is_redacted

_SHORT = 25
"""In terms. In a reply this short, every figure and every denial is part of the point."""
_TWINS = 0.6
"""The share of their words that two sentences about the same thing have in common."""
_PARTLY, _MOSTLY = 0.34, 0.67
"""With more of their new words in common, two short answers agree. It takes more if a name is gone."""
_LEEWAY = 2
"""A new sample may be this many times as far from the baseline's few as they are from each other."""
_LOOSE_FACTS = 5
"""So many more facts may come or go in long replies that have no words in common, and none in equal ones."""
_MOST_TRIED = 40
"""Of the terms that one side lacks, since each is tried against each of the other's."""
_LONGEST_MESSAGE = 5000
_STATEMENT = 3
"""A sentence with so many terms says something of its own."""
_TURNING = frozenset(word for word, _ in english.TURNS)
_LIST = re.compile(r"(?:\S+(?: \S+)?, ){0,20}\S+(?: \S+)? and \S+(?: \S+)?")
_LISTING = ({"and"}, {"or"})
_CLAUSE_OPENS, _DIRECTION = re.compile(english.CLAUSE_OPENS), re.compile(english.DIRECTION)
_PLEASANTRY = re.compile(english.PLEASANTRY, re.I)

DENIAL = "one side denies what both speak of"
_MOVED, _RECOUNTED = "names or figures have changed places", "a figure counts something else"
OTHER_STORIES = _MOVED, _RECOUNTED
"""Reasons for doubt that no mere rewording gives."""

Keys = tuple[str, ...]


class Verdict(NamedTuple):
    result: Literal["same", "different", "unknown"]
    why: str
    before: str = ""
    after: str = ""
    by: Literal["words", "variation"] = "words"


_SAME = Verdict("same", "the answer is the same")
_UNANSWERED = Verdict("unknown", "the reply no longer speaks of all that was asked")
_CONFIRMS = Verdict("same", "the reply confirms the same writes")
_tells_of_error = english.BREAKS_DOWN.search


class Mention(NamedTuple):
    term: Term
    key: str
    sentence: str
    topic: frozenset[str] = frozenset()
    """The words of its sentence."""

    @property
    def is_fact(self) -> bool:
        """A figure or a name. Headings have capitals too."""
        term = self.term
        return not term.weak and (term.is_figure or (term.kind == "name" and not self.sentence.istitle()))

    def is_aside(self, habits: "Habits") -> bool:
        return self.key in habits.passing and self.topic <= habits.passing

    @property
    def is_label(self) -> bool:
        return self.sentence[self.term.end : self.term.end + 1] == ":"

    def shared_sides(self, other: "Mention") -> int:
        """Whether the word before it is the same, and the word after."""
        return sum(a == b for a, b in zip(self.neighbours(), other.neighbours(), strict=True))

    def neighbours(self) -> tuple[list[str], list[str]]:
        start, end = self.term.start, self.term.end
        return words(self.sentence[max(0, start - 30) : start])[-1:], words(self.sentence[end : end + 30])[:1]


class Text:
    """What a reply mentions."""

    def __init__(self, reply: str) -> None:
        self.mentions: list[Mention] = []
        self.denials: set[str] = set()
        """What it denies. A bare "I could not" denies the empty key."""
        self.turns: dict[str, Mention] = {}
        """Words such as before and off, which are no terms but turn a sentence round."""
        self.clauses: list[set[str]] = []
        self.measures: dict[str, Keys] = {}
        """For each figure, the words from it to its measure."""
        self.frames: dict[str, dict[tuple[Keys, ...], list[Term]]] = defaultdict(dict)
        """The names and figures of each sentence, by the rest of it."""
        for sentence in map(plain, split_sentences(re.sub(r"\[\^?\d{1,2}\^?\]", "", strip_thinking(reply)))):
            if not _PLEASANTRY.match(sentence):
                self._add(sentence, terms_in(sentence))
        self.keys = frozenset(each.key for each in self.mentions).union(*{m.topic for m in self.mentions})
        self.denied = frozenset(each.key for each in self.mentions if each.term.denied)
        self.asserted = frozenset(each.key for each in self.mentions if not each.term.denied)
        self.words = tuple(
            word for frame in self.frames for word in words(frame) if word not in english.FILLERS
        )
        """In order, and the small ones too, since he is not she."""
        self.is_short = len(self.mentions) <= _SHORT
        self.is_denial = bool(self.denials) and (self.is_short or _denies(self.mentions[0].sentence))
        self.only_asks = bool(self.mentions) and all(each.sentence.endswith("?") for each in self.mentions)
        self._parts = keys_in(each.term for each in self.mentions)
        self._figures = list(
            {(m.key, m.term.unit, m.term.bound): m.term for m in self.mentions if m.term.is_figure}.values()
        )

    def _add(self, sentence: str, terms: list[Term]) -> None:
        spelt_out = {word for figure, word in pairwise(terms) if _names_its_currency(figure, word)}
        terms = [term for term in terms if term not in spelt_out]
        topic = frozenset(keys_in(term for term in terms if not term.is_figure))
        self.mentions += [
            Mention(t, "/".join(t.keys) if t.is_figure else t.keys[-1], sentence, topic) for t in terms
        ]
        for at, term in enumerate(terms):
            run = [each.keys[0] for each in terms[at + 1 : at + 3] if each.kind == "word"]
            if term.kind == "number" and run[:1] == [term.unit] and any(map(is_measure, run)):
                self.measures[term.keys[0]] = tuple(run[: 2 - is_measure(run[0])])
        if len(terms) <= _SHORT:
            self.clauses += _clauses(sentence, terms)
        if _denies(sentence):
            self.denials |= {term.keys[-1] for term in terms if term.denied} or {""}
        for word in re.finditer("[a-z]+", sentence.lower()):
            if word[0] in _TURNING:
                self.turns[word[0]] = Mention(
                    Term("word", (), word[0], word.start()), word[0], sentence, topic
                )
        facts = [term for term in terms if term.kind != "word"]
        edges = [0, *(edge for term in facts for edge in (term.start, term.end)), len(sentence)]
        frame = "|".join(sentence[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        self.frames[frame][tuple(term.keys for term in facts)] = facts

    def has(self, term: Term) -> bool:
        if not term.is_figure:
            return self._parts.issuperset(term.keys)
        if len(self._figures) > 100:
            return "/".join(term.keys) in self.keys
        return any(same_figure(term, other) for other in self._figures)


read_text = lru_cache(maxsize=2048)(Text)


class Habits:
    """How the baseline's samples of one scenario differ from each other, over the suite."""

    def __init__(self, scenarios: Iterable[Sequence[str]]) -> None:
        texts = [list(map(read_text, replies)) for replies in scenarios if len(replies) > 1]
        groups = [[text.keys for text in group] for group in texts]
        self.rewords = 2 * sum(len({text.words for text in group}) > 1 for group in texts) > len(texts)
        self.passing = _now_and_then(groups)
        """What it says now and then, whatever it is asked."""
        self.passing_denials = _now_and_then([[frozenset(text.denials) for text in group] for group in texts])
        names = (
            [{m.key for m in text.mentions if m.is_fact and not m.term.is_figure} for text in g]
            for g in texts
        )
        self.invents_names = (
            2 * sum(any(each != group[0] for each in group) for group in names) > len(texts) > 2
        )
        """In most scenarios names come and go, as in stories. Then only those that it was given count."""
        self.likeness = median(map(self.least_likeness, groups)) if groups else None

    def least_likeness(self, group: Iterable[frozenset[str]]) -> float:
        pairs = combinations([keys - self.passing for keys in group], 2)
        return min((_likeness(one, other) for one, other in pairs), default=1)


def _now_and_then(groups: list[list[frozenset[str]]]) -> frozenset[str]:
    kept = Counter(key for group in groups for key in frozenset.intersection(*group))
    met = Counter(key for group in groups for key in frozenset.union(*group))
    return frozenset(key for key in met if met[key] - kept[key] > max(1, kept[key]))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


class Setting(NamedTuple):
    prompt: str
    context: str
    sources: str
    habits: Callable[[], Habits]

    @property
    def has_material(self) -> bool:
        """Whether the model answers from something that it was given, and not from what it knows."""
        is_long = len(self.prompt) + len(self.context) > SHORT_PROMPT
        return bool(self.sources or is_long or re.search(english.OWN_AFFAIRS, self.prompt))

    def says(self, stem: str) -> bool:
        """Whether the user or a tool has the word. This is much quicker than `gives`."""
        return stem in self.prompt.lower() or stem in self.sources.lower()

    def gives(self, term: Term) -> bool:
        """Whether the model was shown it."""
        shown = map(_keys_of, (self.prompt, self.sources, self.context))
        return any(_is_among(term, keys) for keys in shown)

    def asks(self, term: Term) -> bool:
        return _is_among(term, _keys_of(self.prompt))


def _is_among(term: Term, keys: frozenset[str]) -> bool:
    return keys.issuperset(filter(None, term.keys))


@lru_cache(maxsize=64)
def _keys_of(material: str) -> frozenset[str]:
    lines = material[:100_000].replace("\\n", "\n").replace("_", " ").splitlines()
    return frozenset(key for line in lines for key in keys_in(terms_in(line)))


class Change:
    """What a reply loses of that which all the baseline's replies say, and what it adds to them."""

    def __init__(self, old: tuple[str, ...], new: str) -> None:
        self._replies, self._reply = old, new
        self._old, self._new = was, now = list(map(read_text, old)), read_text(new)
        self._core = [each for each in was[0].mentions if all(text.has(each.term) for text in was[1:])]
        self._lost = [each for each in self._core if not now.has(each.term)]
        self._gained = [each for each in now.mentions if not any(text.has(each.term) for text in was)]
        self._is_short = now.is_short or was[0].is_short
        self._rivals = list(self._find_rivals())
        checks = self._reversal, self._other_day, self._other_measure, self._exchange, self._crossing
        self._contradiction = next(filter(None, (check() for check in checks)), None)
        self._denies_alone = all(text.is_denial != now.is_denial for text in was)
        self._is_apart = len(self._gained) == len(now.mentions) > MOST_WORDS
        self._only_asks = now.only_asks and not any(text.only_asks for text in was)
        self._dropped, self._added = _whole_sentences(self._lost, was[0]), _whole_sentences(self._gained, now)
        self._breaks_down = bool(_tells_of_error(new)) and not any(map(_tells_of_error, old))
        self._amounts = [m.term for m in self._gained if m.term.kind == "number" and m.term.unit.isupper()]
        strays = self._is_apart or self._only_asks or self._dropped or self._added
        says_more = self._breaks_down or self._amounts
        self.is_plain = not (self._contradiction or self._rivals or self._denies_alone or strays or says_more)
        """Nothing in it could tell another story."""

    def after_writes(self, setting: Setting, passed: str = "") -> Verdict:
        """The writes are the outcome, so the reply is the same unless it tells another story.

        `passed` holds the arguments of its calls.
        """
        if verdict := self._contradiction or self._replacement() or self._substitution(setting, wrote=True):
            return verdict
        if self._is_apart and not any(
            setting.gives(m.term) or m.key in setting.habits().passing for m in self._gained
        ):
            return Verdict("unknown", "the reply is about something else")
        if self._only_asks:
            return Verdict("unknown", "the reply now only asks")
        if self._breaks_down and not _tells_of_error(setting.prompt):
            return Verdict("unknown", "the reply now tells of an error")
        for amount in self._amounts:
            if not (setting.gives(amount) or _is_among(amount, _keys_of(passed))):
                return Verdict("unknown", f"the reply states {amount.spelt}, which no call or result holds")
        if self._drops_an_answer(setting):
            return _UNANSWERED
        for sentence in self._added if len(self._gained) < len(self._new.mentions) else ():
            own = [m for m in sentence if not setting.gives(m.term) and m.key not in setting.habits().passing]
            if len(own) > 1 and re.search(english.DEED, sentence[0].sentence):
                return Verdict("unknown", "the reply reports or promises something that no tool did")
        return _CONFIRMS

    def compare(self, setting: Setting, *, agreed: bool = False) -> Verdict:
        """`agreed` says that the replies open with the same yes, no or label."""
        answers = _SAME if agreed else self._answers(setting.prompt)
        if answers is not _SAME and setting.sources and not self._lost_facts(setting):
            answers = None  # Words that no tool gave are the model's own way to put it.
        if answers and answers.before:
            return answers
        if verdict := self._contradiction or self._replacement(setting if answers is _SAME else None):
            return verdict
        if self._only_restates(setting):
            return Verdict("same", "the reply says the same")
        if setting.has_material and self._drops_an_answer(setting):
            return _UNANSWERED
        if answers and answers.result == "different":
            return answers
        # In a quiz only the answer counts. What is said of the user's or the speaker's affairs counts too.
        is_quiz = answers is _SAME and not (agreed or setting.has_material or self._adds(english.OWNERS))
        if verdict := self._substitution(setting, is_quiz=is_quiz):
            return verdict
        if is_quiz or (answers is _SAME and not self._adds_to_the_answer(setting, agreed=agreed)):
            return _SAME
        if setting.sources and self._keeps_the_facts(setting):
            return Verdict("same", "the reply gives the same facts")
        return self._variation(setting)

    # Contradictions

    def _find_rivals(self) -> Iterator[tuple[Mention, Mention, bool]]:
        """Each lost term, a gained one that could take its place, and whether their sentences are twins."""
        lost, gained = (frozenset(keys_in(m.term for m in side)) for side in (self._lost, self._gained))
        # A measure has its place in each of the baseline's wordings, and the new one may follow any.
        measures = [m for text in self._old[1:] for m in text.mentions if m.key in lost and is_measure(m.key)]
        tried = (
            sorted(side, key=lambda m: not m.is_fact)[:_MOST_TRIED]
            for side in (self._lost + measures, self._gained)
        )
        for was, now in product(*tried):
            a, b = was.term, now.term
            if _may_replace(a, b) or _may_replace(b, a):
                yield was, now, _likeness(was.topic, now.topic) > _TWINS
            elif a.is_figure or b.is_figure:
                if (
                    a.kind == b.kind
                    and a.is_figure == b.is_figure
                    and was.is_fact
                    and now.is_fact
                    and (a.unit == b.unit or a.keys == b.keys)
                ):
                    yield was, now, _likeness(was.topic, now.topic) > _TWINS
            elif max(len(was.topic & lost), len(now.topic & gained)) <= MOST_WORDS:
                old, new = was.topic - lost, now.topic - gained
                if (
                    (old or was.shared_sides(now) > 1)
                    and _likeness(old, new) > _TWINS
                    and not same_name(a, b)
                ):
                    yield was, now, True

    def _reversal(self) -> Verdict | None:
        """A sentence comes again, with a denial or with the opposite of a word."""
        old, new = self._old, self._new
        flipped = (new.denied - new.asserted).intersection(*(t.asserted - t.denied for t in old))
        flipped |= (new.asserted - new.denied).intersection(*(t.denied - t.asserted for t in old))
        sides = (
            [each for each in text.mentions if each.key in flipped][:_MOST_TRIED] for text in (old[0], new)
        )
        pairs = [
            (was, now)
            for was, now in product(*sides)
            if was.key == now.key and _denies(was.sentence) != _denies(now.sentence)
        ]
        for one, other in english.TURNS if new.turns else ():
            if (
                other in new.turns
                and one not in new.turns
                and all(one in t.turns and other not in t.turns for t in old)
            ):
                pairs += [(old[0].turns[one], new.turns[other])] * bool(
                    old[0].turns[one].shared_sides(new.turns[other])
                )
        twins = (
            pair for pair in pairs if _likeness(*(each.topic - {stem(each.key)} for each in pair)) > _TWINS
        )
        return next(
            (Verdict("different", "a statement is reversed", a.sentence, b.sentence) for a, b in twins), None
        )

    def _other_day(self) -> Verdict | None:
        was, now = ([m for m in side if m.key in english.WEEKDAYS] for side in (self._lost, self._gained))
        return (
            Verdict("different", "a day changed", was[0].sentence, now[0].sentence) if was and now else None
        )

    def _other_measure(self) -> Verdict | None:
        """A word comes or goes between a figure and its measure, as in 5 working days."""
        for key, now in self._new.measures.items():
            old = [text.measures.get(key) for text in self._old]
            if all(was and was != now and len(was + now) > 2 for was in old):
                return Verdict("unknown", _RECOUNTED)
        return None

    def _exchange(self) -> Verdict | None:
        """A sentence comes again word for word, but its names or figures have changed places."""
        is_alike = self._new.is_short or self._new.frames.keys() == self._old[0].frames.keys()
        for frame, rows in self._new.frames.items() if is_alike else ():
            first, *others = old = [text.frames.get(frame, {}) for text in self._old]
            was = next(
                (first[row] for row in first if row not in rows and all(row in each for each in others)), []
            )
            now = next((rows[row] for row in rows if not any(row in each for each in old)), [])
            moved = [
                at for at, (a, b) in enumerate(zip(was, now, strict=False)) if set(a.keys).isdisjoint(b.keys)
            ]
            if moved and all(self._new.has(was[at]) and self._old[0].has(now[at]) for at in moved):
                between = " ".join(frame.split("|")[moved[0] + 1 : moved[-1] + 1])
                if set(words(between)) not in _LISTING:
                    return Verdict("unknown", _MOVED)
        return None

    def _crossing(self) -> Verdict | None:
        """In whatever words, what was said of one thing is now said of another, and the reverse."""
        if max(len(text.mentions) for text in (*self._old, self._new)) > _SHORT:
            return None
        crossed = [_are_crossed(text, self._new) for text in self._old]
        is_steady = not any(_are_crossed(*pair) for pair in combinations(self._old, 2))
        if 2 * sum(crossed) > len(crossed) and is_steady:
            return Verdict("unknown", _MOVED)
        return None

    def _replacement(self, answered: Setting | None = None) -> Verdict | None:
        """A sentence comes again with another figure, or with another name beside the same word.

        Where the answer is known to be the same, the question's own terms may be put in other ways.
        """
        for was, now, are_twins in self._rivals:
            is_in_place = are_twins and (was.term.is_figure or was.shared_sides(now) > bool(answered))
            is_asked = answered and (answered.asks(was.term) or answered.asks(now.term))
            if is_in_place and was.is_fact and now.is_fact and not is_asked:
                what = "figure" if was.term.is_figure else "name"
                return Verdict("different", f"a {what} changed", was.sentence, now.sentence)
        return None

    def _substitution(
        self, setting: Setting, *, wrote: bool = False, is_quiz: bool = False
    ) -> Verdict | None:
        """Something else stands where all the baseline's replies have one figure, word or denial."""
        old, new = self._old, self._new
        if self._is_short and not is_quiz and self._denies_alone:
            denials, is_on_topic = (
                (new if new.is_denial else old[0]).denials,
                _likeness(old[0].keys, new.keys) > _PARTLY,
            )
            if denials & old[0].keys & new.keys or (
                (wrote or is_on_topic) and denials - setting.habits().passing_denials
            ):
                denying, other = (new, old[0]) if new.is_denial else (old[0], new)
                is_shared = any(
                    _denies(m.sentence) and len(m.topic & other.keys) > 1 for m in denying.mentions
                )
                return Verdict("unknown", DENIAL if is_shared else "a denial comes or goes")
        for was, now, _ in self._rivals:
            sides = was.shared_sides(now)
            if is_quiz and not (
                sides > 1 and (was.term.is_figure or is_measure(was.key) or was.key > "\u3040")
            ):
                continue
            if self._takes_its_place(was, now, setting, sides):
                figures = {
                    (m.key, m.term.unit, m.term.bound) for m in self._lost + self._gained if m.term.is_figure
                }
                if was.term.is_figure and self._is_short and len(figures) == 2:
                    return Verdict("different", "a figure changed", was.term.spelt, now.term.spelt)
                return Verdict("unknown", f"the reply has {now.term.text} in the place of {was.term.text}")
        return None

    def _takes_its_place(self, was: Mention, now: Mention, setting: Setting, sides: int) -> bool:
        if was.term.is_figure:
            is_worked_out = setting.sources and not setting.gives(was.term) and not setting.gives(now.term)
            return bool(self._is_short or is_worked_out) and now.key not in setting.habits().passing
        if max(len(self._core), len(self._gained)) > 2 * MOST_WORDS and sides < 2:
            return False
        has_figures = any(each.term.is_figure for each in self._core)
        is_asked = setting.says(was.key) and not setting.says(now.key)
        if not (self._is_short and (is_asked or sides > (len(self._old) == 1 or has_figures))):
            return False
        return sides + is_asked > 2 or not {was.key, now.key} <= setting.habits().passing

    # What the model was shown

    def _drops_an_answer(self, setting: Setting) -> bool:
        """A whole sentence is gone, and with it something that a question named."""
        if not self._dropped:
            return False
        questions = " ".join(each for each in split_sentences(setting.prompt[-SHORT_PROMPT:]) if "?" in each)
        return any(each.key in _keys_of(questions) for sentence in self._dropped for each in sentence)

    def _added_words(self) -> set[str]:
        return set(self._new.words).difference(*(text.words for text in self._old))

    def _adds(self, among: frozenset[str]) -> bool:
        return not among.isdisjoint(self._added_words())

    def _adds_to_the_answer(self, setting: Setting, *, agreed: bool) -> bool:
        """It sets a condition, or other terms for the same yes, or says more than a few made-up words."""
        if self._adds(english.CONDITIONS):
            return True
        is_reworded = agreed and len(self._added_words()) > 1
        if is_reworded and any(setting.gives(m.term) and not setting.asks(m.term) for m in self._lost):
            return True
        if not (setting.has_material or self._adds(english.OWNERS)):
            return False
        added = {each.key for each in self._gained if not setting.gives(each.term)} - setting.habits().passing
        return not self._new.is_short or len(added) > MOST_WORDS or bool(self._invents(setting))

    def _invents(self, setting: Setting) -> list[Mention]:
        """The figures and names that neither the baseline's replies have, nor what the model was shown."""
        facts = (each for each in self._gained if each.is_fact and not setting.gives(each.term))
        return [each for each in facts if each.key not in setting.habits().passing]

    def _lost_facts(self, setting: Setting) -> list[Mention]:
        """Less the user's own, and those that the baseline gives in passing."""
        facts = (each for each in self._lost if each.is_fact and not setting.asks(each.term))
        return [each for each in facts if not each.is_aside(setting.habits())]

    def _only_restates(self, setting: Setting) -> bool:
        """All that comes, or all that goes, is words of the question."""
        if (self._lost and self._gained) or not all(setting.asks(m.term) for m in self._lost or self._gained):
            return False
        if len(self._lost) > MOST_WORDS and read_question(setting.prompt).wanted in ("open", "unknown"):
            return False  # The prompt may be the text to summarise.
        asked = frozenset(words(setting.prompt[-SHORT_PROMPT:]))
        *old, new = (
            (text.denials, [word for word in text.words if word not in asked])
            for text in (*self._old, self._new)
        )
        return new in old

    def _keeps_the_facts(self, setting: Setting) -> bool:
        """It gives the figures and names that all the baseline's replies got from their tools.

        Of many it may leave out some, but not the first. Where there are none, it has their words.
        """
        core = list({each.key: each for each in self._core if not setting.asks(each.term)}.values())
        named = (m for m in core if m.term.kind != "word" and not m.term.weak and not m.is_label)
        facts = [each for each in named if each.term.is_figure or setting.gives(each.term)]
        facts = [each for each in facts if self._new.has(each.term) or not each.is_aside(setting.habits())]
        kept = [self._new.has(each.term) for each in facts or core]
        if not kept or (self._new.is_short and self._invents(setting)):
            return False
        if facts:
            return all(kept) or (kept[0] and len(kept) > MOST_WORDS and fmean(kept) >= 0.5)
        asks_back = all("?" in reply for reply in (*self._replies, self._reply))
        return len(kept) > MOST_WORDS and fmean(kept) >= (
            0.25 if asks_back else 0.5 if self._old[1:] else 0.75
        )

    def _answers(self, prompt: str) -> Verdict | None:
        """Same if it gives the answer of any of them, and different only if they all give one other."""
        question, new = read_question(prompt), read_reply(self._reply, prompt)
        first, *others = old = [read_reply(reply, prompt) for reply in self._replies]
        verdicts = [_compare_answers(each, new, question) for each in old]
        if _SAME in verdicts:
            return _SAME
        is_steady = all(verdicts) and all(_compare_answers(first, each, question) is _SAME for each in others)
        return verdicts[0] if is_steady else None

    # Variation

    def _variation(self, setting: Setting) -> Verdict:
        habits, samples = setting.habits(), len(self._old)
        if habits.likeness is None and samples < 2:
            return Verdict("unknown", "the reply is in other words")
        usual = min(
            1 if habits.likeness is None else habits.likeness,
            habits.least_likeness(text.keys for text in self._old),
        )
        likeness = max(
            _likeness(t.keys - spare, self._new.keys - spare)
            for t in self._old
            for spare in (habits.passing, frozenset[str]())
        )
        is_fixed = not habits.rewords and len({text.words for text in self._old}) == 1
        if (is_fixed and self._new.words != self._old[0].words) or likeness < max(
            usual / _LEEWAY, 1 - _LEEWAY * (1 - usual)
        ):
            return Verdict(
                "unknown",
                "the reply is further from the baseline's than they are from each other",
                by="variation",
            )
        facts = [{each.key for each in text.mentions if each.is_fact} - habits.passing for text in self._old]
        times = Counter(Counter(key for each in facts for key in each).values())
        lost = [
            m
            for m in self._lost_facts(setting)
            if m.term.is_figure or not habits.invents_names or setting.gives(m.term)
        ]
        gained = [m for m in self._invents(setting) if m.term.is_figure or not habits.invents_names]
        # Each of the baseline's replies lacks some facts that all the others have, and has some of its own.
        for how, mentions, usually in (
            ("no longer has", lost, times[samples - 1]),
            ("now has", gained, times[1]),
        ):
            found = {each.key: each.term.text for each in mentions}
            if len(found) > usually * 3 / samples + _LOOSE_FACTS * (1 - usual) * (not self._is_short):
                return Verdict(
                    "unknown", f"the reply {how} {', '.join(list(found.values())[:5])}", by="variation"
                )
        return Verdict(
            "same",
            "the reply is no further from the baseline's than they are from each other",
            by="variation",
        )


read_change = lru_cache(maxsize=4096)(Change)


def _whole_sentences(some: list[Mention], text: Text) -> list[list[Mention]]:
    """The statements of `text` that are made of these mentions alone."""
    sizes = Counter(each.sentence for each in text.mentions)
    found = grouped((each.sentence, each) for each in some if not each.sentence.endswith("?"))
    return [own for sentence, own in found.items() if len(own) == sizes[sentence] >= _STATEMENT]


def _clauses(sentence: str, terms: list[Term]) -> Iterator[set[str]]:
    """The keys of each. Where a figure moves "from" one value "to" another, each end is one."""
    ends = {found.start(): found[0] for found in _DIRECTION.finditer(sentence)}
    ends = ends if len(set(ends.values())) > 1 else {}
    starts = sorted({0, *ends, *(found.start() for found in _CLAUSE_OPENS.finditer(sentence))})
    for start, end in pairwise([*starts, len(sentence)]):
        yield keys_in(term for term in terms if start <= term.start < end) | {ends.get(start, "")} - {""}


def _are_crossed(one: Text, other: Text) -> bool:
    """Two clauses of one text each have a word of their own in each of two clauses of the other."""
    places = []
    for text in (one, other):
        found = grouped((key, place) for place, clause in enumerate(text.clauses) for key in clause)
        places.append({key: each[0] for key, each in found.items() if len(each) == 1})
    spread = grouped((places[0][key], places[1][key]) for key in places[0].keys() & places[1].keys())
    return any(len(set(a) & set(b)) > 1 for a, b in combinations(spread.values(), 2))


def departures(old: Sequence[str], reply: str, prompt: str, habits: Habits) -> set[str]:
    """Each fact of `old` that it lacks, and a denial that comes or goes. Long replies lose many by chance."""
    texts, own = list(map(read_text, old)), read_text(reply)
    if any(len(text.mentions) > 2 * _SHORT for text in texts):
        return set()
    facts = {
        m.key: m.term
        for text in texts
        for m in text.mentions
        if m.key not in habits.passing
        # A name that the prompt has counts wherever it stands. One that is made up does not.
        if (m.term.kind == "name" and m.term.text in prompt)
        or (m.is_fact and (m.term.is_figure or not habits.invents_names))
    }
    lost = {f"the reply no longer has {term.spelt}" for term in facts.values() if not own.has(term)}
    denies = 2 * sum(text.is_denial for text in texts) > len(texts)
    return lost if own.is_denial == denies else lost | {"a denial comes or goes"}


def alternatives(replies: Sequence[str], prompt: str, habits: Habits) -> list[set[str]]:
    """For each of some short replies, which it has of two words that take turns in one place."""
    texts = list(map(read_text, replies))
    found: list[set[str]] = [set() for _ in texts]
    holders: dict[str, set[int]] = defaultdict(set)
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for number, text in enumerate(texts if all(each.is_short for each in texts) else ()):
        for one, following in zip_longest(text.mentions, text.mentions[1:]):
            # What a figure counts is part of it: 21 days are not 21 weeks.
            last = following if following and following.key == one.term.unit else one
            key = one.key if last is one else f"{one.key} {last.key}"
            holders[key].add(number)
            place = f"{one.neighbours()[0]} {last.neighbours()[1]}"
            places[place][key] = one.sentence[one.term.start : last.term.end]
    spare = _keys_of(prompt) | habits.passing
    for spelt in places.values():
        for key, other in permutations(spelt.keys() - spare, 2):
            is_either = len(holders[key] ^ holders[other]) == len(texts)
            for number in holders[key] if is_either else ():
                found[number].add(
                    f"the reply has {spelt[key].lower()} in the place of {spelt[other].lower()}"
                )
    return found


def lost_news(old: str, new: str, prompt: str, sources: str) -> str | None:
    """What `old` passes on and `new` does not: a tool's figure, an event such as "approved", or much else."""
    asked, now = _keys_of(prompt), read_text(new[:_LONGEST_MESSAGE])
    given, mentions = asked | _keys_of(sources), read_text(old[:_LONGEST_MESSAGE]).mentions
    passed_on = {each.key: each for each in mentions if _is_among(each.term, given)}.values()
    lost = [each for each in passed_on if not now.has(each.term)]
    is_much = sum(each.key in asked for each in lost) >= max(_STATEMENT, len(passed_on) / 2)
    news = (m for m in lost if is_much or (m.is_fact and m.term.is_figure) or _is_event(m, asked))
    return next((each.term.spelt for each in news), None)


def news_apart(messages: Sequence[str], prompt: str, sources: str) -> list[tuple[set[str], set[str]]]:
    """What each message lacks or denies of what others pass on: facts and events, and then other words."""
    texts = [read_text(message[:_LONGEST_MESSAGE]) for message in messages]
    asked, given = _keys_of(prompt), _keys_of(prompt) | _keys_of(sources)
    passed_on = {
        (m.key, m.term.unit, m.term.bound): m
        for text in texts
        for m in text.mentions
        if _is_among(m.term, given)
    }
    denied = {m.key: m.term.text for text in texts for m in text.mentions if m.term.denied and m.key in given}
    found = []
    for text in texts:
        facts = {
            f'{"now" if k in text.denied else "no longer"} denies "{word}"' for k, word in denied.items()
        }
        others: set[str] = set()
        for each in (m for m in passed_on.values() if not text.has(m.term)):
            (facts if each.is_fact or _is_event(each, asked) else others).add(
                f"no longer has {each.term.spelt}"
            )
        found.append((facts, others))
    return found


def _is_event(mention: Mention, asked: frozenset[str]) -> bool:
    return mention.key in asked and mention.term.text.endswith("ed")


def swapped_word(old: str, new: str) -> tuple[str, str] | None:
    """The one word that differs, in texts too long and too alike for one to be a rewording of the other."""
    was, now = read_text(old), read_text(new)
    if len(was.words) != len(now.words) or len(was.words) < 2 * MOST_WORDS:
        return None
    swaps = [(a, b) for a, b in zip(was.words, now.words, strict=True) if stem(a) != stem(b)]
    return swaps[0] if len(swaps) == 1 and english.EMPTY.isdisjoint(swaps[0]) else None


def _names_its_currency(figure: Term, word: Term) -> bool:
    """The figure has that as its unit already, so "10 euros" says no more than "€10"."""
    is_next = word.kind == "word" and word.start == figure.end + 1
    return is_next and figure.unit.isupper() and figure.text[0].isdigit() and figure.text[-1].isdigit()


def flips_a_denial(old: str, new: str) -> bool:
    """A sentence comes again with a denial or without its own, and with no word that could make up for it."""
    was, now = (
        {
            each: frozenset(map(stem, set(words(each)) - english.DENIAL_GRAMMAR))
            for each in split_sentences(text)
        }
        for text in (old, new)
    )
    return any(
        _denies(one) != _denies(other)
        and (was[one] <= now[other] or now[other] <= was[one])
        and 2 * len(was[one] & now[other]) > len(was[one] | now[other])
        for one, other in product(was.keys() - now.keys(), now.keys() - was.keys())
    )


def _denies(sentence: str) -> bool:
    return not english.DENYING.isdisjoint(words(sentence)) or "ない" in sentence or "ません" in sentence


# Closed questions


def _compare_answers(old: Reply, new: Reply, question: Question) -> Verdict | None:
    """None where there is no one thing to say in answer, or the words do not tell."""
    if (
        not old.sentences
        or not new.sentences
        or old.calculates
        or new.calculates
        or not _is_closed(question, old, new)
    ):
        return None
    was, now = answering(old.sentences, question), answering(new.sentences, question)
    said, says = _leading(old), _leading(new)
    if (
        _is_terse(old)
        and _is_terse(new)
        and not (was and now and (was[0].is_figure or question.wanted == "name"))
    ):
        # York is not New York, nor is "positive" "somewhat positive".
        said, says = (terms or reply.sentences[0].terms for terms, reply in ((said, old), (says, new)))
        says = [term for term in says if not term.denied] or says
        if keys_in(said) == keys_in(says):
            return _SAME if said and _share(said, new) == 1 else None
        return (
            _another(was or said, now or says)
            if keys_in(said) - keys_in(says) and keys_in(says) - keys_in(said)
            else None
        )
    verdict = _compare_leads(was, now, old, new, question)
    return None if verdict is _SAME and _is_in_doubt(was, now, old, new) else verdict


def _is_in_doubt(was: list[Term], now: list[Term], old: Reply, new: Reply) -> bool:
    """The old answer is still there, but as one of two, or behind another, or with part of its list gone."""
    if any(_LIST.fullmatch(a.text) and _share(_leading(a), b) < 1 for a, b in ((old, new), (new, old))):
        return True
    if not was or not now:
        return False
    is_plain = len(old.sentences[0].terms + new.sentences[0].terms) <= 2 * MOST_WORDS and len(was) == len(now)
    said, sentence = (
        next(each.text for each in reply.sentences if term in each.new)
        for reply, term in ((old, was[0]), (new, now[0]))
    )
    is_in_place = Mention(was[0], "", said).shared_sides(Mention(now[0], "", sentence)) > 1
    if (is_plain or is_in_place) and was[0].kind == now[0].kind == "name" and not same_name(was[0], now[0]):
        return True
    return len(was) == 1 and any(
        english.ALTERNATIVES.intersection(words(sentence[one.end : other.start]))
        and _mentions(old, one) != _mentions(old, other)
        for one, other in pairwise(sorted(now, key=lambda term: term.start))
    )


def _compare_leads(
    was: list[Term], now: list[Term], old: Reply, new: Reply, question: Question
) -> Verdict | None:
    said, says = _leading(old), _leading(new)
    shared = max(_share(said, new), _share(says, old))
    if was and now and (was[0].kind == "name") == (now[0].kind == "name"):
        # Of several names, the one that is the answer may have been missed.
        is_crowded = not was[0].is_figure and len(was) + len(now) > 2
        return _SAME if is_crowded and shared > _MOSTLY else _compare_candidates(was, now, old, new)
    if was and _mentions(new, was[0]):
        return _SAME
    is_gone = was and question.wanted in ("name", "date", "number") and not (now and _mentions(old, now[0]))
    if was and was[0].is_figure and was[0].unit and not any(term.is_figure for term in says):
        return None  # The amount is gone, as in "Shipping is free."
    if len(said) == len(says) == 2 and said[1].keys == says[1].keys and shared < 1:
        return None  # Another of the same sort, as the top floor is to the ground floor.
    if shared > (_MOSTLY if is_gone else _PARTLY):
        return None if len(old.sentences) > 2 and not _is_terse(new) else _SAME
    # Two explanations can mean the same with no word in common.
    return _another(said, says) if said and (is_gone or min(len(said), len(says)) <= MOST_WORDS) else None


def _compare_candidates(was: list[Term], now: list[Term], old: Reply, new: Reply) -> Verdict | None:
    """Saying more, or less, is the same answer. Putting one thing in another's place is not."""
    lost = [term for term in was if not _mentions(new, term)]
    gained = [term for term in now if not _mentions(old, term)]
    if not lost or not gained:
        return _SAME
    before, after = lost[0], gained[0]
    are_details = not (_is_listed_first(before, was, old) or _is_listed_first(after, now, new))
    if are_details and not (before.unit and before.unit == after.unit):
        return _SAME
    is_converted = before.unit != after.unit and is_measure(before.unit) and is_measure(after.unit)
    return None if is_converted and before.keys != after.keys else _another(was, now)


def _is_listed_first(term: Term, candidates: list[Term], reply: Reply) -> bool:
    """It is the likeliest answer, or in one list with it, as Peru is in "Chile, Cuba and Peru"."""
    if term is candidates[0]:
        return True
    sentence = next(each for each in reply.sentences if candidates[0] in each.new)
    first, last = sorted((candidates[0].start, term.start))
    items = [each for each in sentence.terms if first <= each.start <= last]
    gaps = [sentence.text[one.end : other.start] for one, other in pairwise(items)]
    is_list = len(gaps) > 1 or gaps == [" and "]
    return is_list and all(re.fullmatch(r", |,? and ", gap) for gap in gaps)


def _another(was: list[Term], now: list[Term]) -> Verdict:
    """The two are shown only where each reply has just one thing that could be its answer."""
    shown = (was[0].spelt, now[0].spelt) if len(was) == len(now) == 1 else ("", "")
    return Verdict("different", "the answer changed", *shown)


def _is_closed(question: Question, old: Reply, new: Reply) -> bool:
    """Whether there is one thing to say in answer, so that saying another is a change."""
    if question.wanted != "unknown" and not (
        question.wanted == "open" and re.match(english.INQUIRY, question.text)
    ):
        return question.wanted not in ("open", "yes_no")
    if _is_terse(old) and _is_terse(new):
        return True
    if re.search(r"[\u3041-\u9fff]", old.text):
        return False  # Any two sentences of Chinese or Japanese have characters in common.
    # A reply that opens with the prompt's words treats it as a question.
    restated = len(question.keys & keys_in(terms_in(old.text[:200])))
    speaks = english.SPEAKERS.intersection(words(f"{question.text} {old.sentences[0].text}"))
    return not speaks and restated >= max(2, min(3, len(question.keys) / 2))


def _is_terse(reply: Reply) -> bool:
    return len(words(reply.text[:100])) <= MOST_WORDS


def _leading(reply: Reply) -> list[Term]:
    return next((each.new for each in reply.sentences[:4] if each.new and not each.text.endswith(":")), [])


def _share(terms: list[Term], other: Reply) -> float:
    return fmean(_mentions(other, term) for term in terms[:_MOST_TRIED]) if terms else 0


def _mentions(reply: Reply, term: Term) -> bool:
    """In whatever spelling, and not to deny it."""
    others = [other for each in reply.sentences for other in each.terms if other.denied == term.denied]
    if term.is_figure:
        return any(same_figure(term, other) for other in others)
    names = [
        other for each in reply.sentences for other in each.new if other.kind == "name" and not other.denied
    ]
    keys = keys_in(others)
    if keys.issuperset(term.keys) or (term.kind == "name" and any(same_name(term, name) for name in names)):
        return True
    # Part of a name stands for it, unless the other reply completes that part otherwise.
    return not keys.isdisjoint(term.keys) and all(set(name.keys).isdisjoint(term.keys) for name in names)


def _may_replace(hidden: Term, other: Term) -> bool:
    """A tag may stand for a name, a number or a date, unless it is this very one's."""
    is_plain = other.kind != "word" and not other.weak and not is_redacted(other.text)
    return is_plain and is_redacted(hidden.text) and not is_redacted(hidden_as_in(hidden.text, other.text))
