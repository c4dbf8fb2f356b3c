"""Reads the answer in a reply: what it asserts that the prompt did not say."""

import json
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from foible.outcome.focus import Sentence, answering
from foible.outcome.marks import marked_answer, option_letter
from foible.outcome.question import Question, read_question
from foible.outcome.structured import fenced, is_bare_code, json_in
from foible.outcome.terms import Term, keys_in, terms_in
from foible.text.sentences import plain, split_sentences, strip_thinking
from foible.text.words import DENIALS, words

Sort = Literal["yes_no", "option", "label", "number", "date", "name", "json", "words"]

MOST_WORDS = 4
"""A reply that says more new things than this has no single answer, unless the question picks one out."""
_READ = 3000
"""Characters at each end of a reply."""

_YES = "yes|yeah|yep|true|oui|ja|sí|sì|sim|kyllä|да|はい|是的|네"
_NO = "no|nope|false|non|nein|não|nee|nej|нет|いいえ|不是|아니요"
_YES_OR_NO = re.compile(
    rf"\W*+(?:(?:well|actually|unfortunately|sorry|so|in short|short answer)\W++)?"
    rf"(?:({_YES})|({_NO}))(?=\s*+(?:[^\w\s'’-]|-\s|\Z)|\s(?:it|you|i|we|they|there)\b)",
    re.I,
)
_HEDGE = re.compile(
    r"\b(?:if|whether|depends?|unless|but|however|may|might|only|unclear|sure|check|determine)\b"
)
_ASIDE = re.compile(
    r"as an ai\b|i(?:'m| am) (?:sorry|an ai)|i apologi[sz]e|i (?:do not|don't) have (?:access|personal|real)"
    r"|i can provide|(?:that's a |what a )?(?:great|good) question|let me know|feel free|i hope"
    r"|hope (?:this|that)|thanks? "
    r"|(?:(?:all |it's |it is |that's |you're (?:all )?)?(?:done|set|sorted|welcome)|(?:good)?bye|take care"
    r"|got it|noted|no (?:problem|worries)|will do|understood|my pleasure|anytime|have a \w+ \w+)\W*\Z",
    re.I,
)
_AFTER_ASIDE = re.compile(r",? (?:but|however,?) ")
_AS_OF = re.compile(r"\b[Aa]s of (?:my [^,]{0,60}|(?:\w+ )?\d{4}),|\[\^?\d{1,2}\^?\]")
_STEP = re.compile(r"[\d)] ?= ?[-$€£\\]*\d|^\W*step \d", re.I | re.M)
_CONCLUDES = re.compile(
    r"\W*(?:so|therefore|thus|hence|in total|altogether|in conclusion|this means)\b", re.I
)
_CHECKS = re.compile(r"\W*(?:(?:to |let's |we can )?(?:double.)?(?:check|verif)|note\b)", re.I)


class StatedAnswer(NamedTuple):
    sort: Sort
    value: str
    """The same for every spelling of one answer: "yes", "C", "13", "positive", or JSON with sorted keys."""
    text: str
    """As the reply has it."""

    @property
    def number(self) -> float | None:
        return float(self.value) if self.sort == "number" and ":" not in self.value else None


class Reply(NamedTuple):
    """A reply, read as an answer to its question."""

    text: str
    sentences: list[Sentence]
    """Without greetings, disclaimers and questions. Where an answer is marked, only that."""
    keys: set[str]
    exact: StatedAnswer | None
    """An answer that needs no guessing: JSON, an option, yes or no, a label, or a calculation's result."""
    code: bool = False


def stated_answer(reply: str, prompt: str = "") -> StatedAnswer | None:
    """The one answer that a reply gives, or None if it gives none or many, as an essay does.

    "Let's go with 13", "13.0" and "Thirteen." have the same sort and value.
    """
    read, question = read_reply(reply, prompt), read_question(prompt)
    if read.exact or not read.sentences:
        return read.exact
    new = [term for sentence in read.sentences for term in sentence.new]
    if question.wanted in ("name", "date", "number", "thing") and (
        found := answering(read.sentences, question)
    ):
        return _stated(found[0])
    figures = {term.keys: term for term in new if term.kind in ("number", "date") and not term.weak}
    if len(figures) == 1 and len(new) <= 2 * MOST_WORDS:
        return _stated(*figures.values())
    names = [term for term in new if term.kind == "name" and (not term.weak or len(new) == 1)]
    if len(names) == 1 and len(new) <= 2 * MOST_WORDS:
        return _stated(names[0])
    said = new or read.sentences[0].terms
    if not 0 < len(said) <= MOST_WORDS:
        return None
    if len(said) == 1:
        return _stated(said[0])
    return StatedAnswer("words", " ".join(sorted(keys_in(said))), " ".join(term.text for term in said))


@lru_cache(maxsize=1024)
def read_reply(reply: str, prompt: str) -> Reply:
    text, question = strip_thinking(reply), read_question(prompt)
    if (value := json_in(text)) is not None:
        spelled = json.dumps(value, sort_keys=True, ensure_ascii=False)
        return Reply(text, [], set(), StatedAnswer("json", spelled, spelled))
    if is_bare_code(text) or is_bare_code(fenced(text) or ""):
        return Reply(text, [], set(), None, code=True)
    if len(text) > 2 * _READ:
        text = f"{text[:_READ]}\n{text[-_READ:]}"
    marked = marked_answer(reply if "<answer>" in reply else text, prompt)
    sentences = _sentences(text, question)
    keys = {key for sentence in sentences for key in keys_in(sentence.terms)}
    if marked and question.wanted != "open":
        sentences = _sentences(marked.text, question)[:1] or sentences
        exact = _exact(marked.text, sentences, question) or _only_number(sentences)
    else:
        exact = _exact(text, sentences, question) or _result(text, sentences, question)
    return Reply(text, sentences, keys, exact)


def _stated(term: Term) -> StatedAnswer:
    sort: Sort = "words" if term.kind == "word" or (term.kind == "name" and term.weak) else term.kind
    return StatedAnswer(sort, " ".join(filter(None, term.keys)), term.text)


def _sentences(text: str, question: Question) -> list[Sentence]:
    sentences: list[Sentence] = []
    for sentence in map(plain, split_sentences(_AS_OF.sub("", text))):
        if _ASIDE.match(sentence.replace("’", "'")):
            sentence = "".join(_AFTER_ASIDE.split(sentence, maxsplit=1)[1:])
        heading, colon, rest = sentence.partition(": ")
        if colon and not sentences and _restates(heading, question):
            sentence = rest
        if sentence and not sentence.endswith("?"):
            terms = terms_in(sentence)
            sentences.append(Sentence(sentence, terms, [new for t in terms if (new := _new(t, question))]))
    return sentences


def _restates(heading: str, question: Question) -> bool:
    """A title such as "Oldest Street in Manila" is made of the question's words, and asserts nothing."""
    keys = keys_in(terms_in(heading))
    is_clause = re.search(r" (?:is|are|was|were|has|have) ", heading)
    return not is_clause and len(keys) < 12 and 2 * len(keys & question.keys) >= len(keys) > 0


def _new(term: Term, question: Question) -> Term | None:
    keys = tuple(key for key in term.keys if key and key not in question.keys)
    if not keys:
        return None
    return term._replace(keys=keys) if term.kind == "name" else term


def _exact(text: str, sentences: list[Sentence], question: Question) -> StatedAnswer | None:
    ends = [sentence.text for sentence in sentences[:1] + sentences[1:][-1:]]
    if question.options and (letter := _option(plain(text), ends, question.options)):
        return StatedAnswer("option", letter, f"({letter}) {question.options[letter]}")
    for part in (text, *ends):
        if (said := _YES_OR_NO.match(part)) and (question.wanted not in ("open", "name", "date", "number")):
            return StatedAnswer("yes_no", "yes" if said[1] else "no", said[1] or said[2])
    for part in ends if question.labels else ():
        said_words = re.findall(r"[\w-]+", part.lower())
        named = set(question.labels).intersection(said_words) - {"yes", "no"}
        if len(named) == 1 and DENIALS.isdisjoint(words(part)):
            return StatedAnswer("label", *[named.pop()] * 2)
    return _implied(sentences, question) if question.wanted == "yes_no" else None


def _option(text: str, ends: list[str], options: dict[str, str]) -> str | None:
    # A reply that goes through the options one by one opens with A, whichever it ends on.
    surveys = len(set(re.findall(r"(?<!\w)\(?([A-J])\)", text))) > 2
    for part in (*reversed(ends), text) if surveys and not re.match(r"\W*[B-J][).]", text) else (text, *ends):
        if (letter := option_letter(part)) in options:
            return letter
    opening = f" {' '.join(re.findall(r'[^ .,:;!]+', ends[0].lower()))} " if ends else ""
    spelt = {letter: " ".join(re.findall(r"[^ .,:;!]+", each.lower())) for letter, each in options.items()}
    named = [letter for letter, each in spelt.items() if f" {each} " in opening]
    longest = max(named, key=lambda letter: len(spelt[letter]), default=None)
    is_alone = longest and all(spelt[letter] in spelt[longest] for letter in named)
    return longest if longest and is_alone and len(opening) < len(spelt[longest]) + 40 else None


def _implied(sentences: list[Sentence], question: Question) -> StatedAnswer | None:
    """ "17 is not prime" answers "Is 17 prime?" without a no. The conclusion outranks the opening."""
    asked = next((line for line in reversed(re.findall(r"[^.?!\n]+\?", question.text))), "")
    keys = keys_in(terms_in(asked))
    for sentence in sentences[-1:] + sentences[:1]:
        clause = re.split(r"\b(?:because|since|as)\b(?<!^since)", sentence.text.lower())[0].rpartition(", ")[
            2
        ]
        if keys and keys <= keys_in(terms_in(clause)) and not _HEDGE.search(sentence.text.lower()):
            return StatedAnswer("yes_no", "yes" if DENIALS.isdisjoint(words(clause)) else "no", sentence.text)
    return None


def _only_number(sentences: list[Sentence]) -> StatedAnswer | None:
    terms = [term for sentence in sentences for term in sentence.terms]
    numbers = [term for term in terms if term.kind == "number"]
    return _stated(numbers[0]) if len(numbers) == 1 and numbers[0] is terms[0] else None


def _result(text: str, sentences: list[Sentence], question: Question) -> StatedAnswer | None:
    """The number that a worked solution ends on."""
    if question.wanted in ("open", "yes_no", "name", "date"):
        return None
    counting = [
        s for s in sentences if any(t.kind == "number" for t in s.terms) and not _CHECKS.match(s.text)
    ]
    concluding = [sentence for sentence in counting[1:][-3:] if _CONCLUDES.match(sentence.text)]
    calculates = any("=" in step for step in _STEP.findall(text))
    if not counting or not (
        calculates or (question.wanted == "number" and (concluding or _STEP.search(text)))
    ):
        return None
    last = counting[-1]
    if "=" in last.text:
        numbers = [term for term in terms_in(last.text.rpartition("=")[2]) if term.kind == "number"][:1]
    else:
        numbers = [term for term in last.terms if term.kind == "number" and not term.weak]
        numbers = [term for term in numbers if term in last.new] or numbers
    return _stated(numbers[-1]) if numbers else None
