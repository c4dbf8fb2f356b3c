"""What each tool is: whether it reads or writes, which of its results are rejections, and its rules."""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from http import HTTPStatus
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from foible.data.groups import grouped
from foible.outcome import english
from foible.outcome.values import canonical, is_number, leaves
from foible.rules import Rules, ToolRule
from foible.text.dates import MONTH
from foible.text.words import stem
from foible.trace.events import Request, ToolCall
from foible.trace.names import words_of
from foible.trace.run import Run
from foible.trace.tags import TAG, is_tag
from foible.trace.tool_errors import as_text

# fmt: off
_IN_A_SANDBOX = frozenset({
    "bash_code_execution", "code_execution", "code_interpreter", "google_maps", "image_generation",
    "text_editor_code_execution", "url_context",
})
"""Tools that providers run, and that touch nothing of the user's."""
# fmt: on
_LEARNT_FROM = 500
"""Calls of one tool."""
_FEWEST_LOOKUPS = 3
"""Different collections that a tool must have given, to be taken for a read by its results alone."""
_LONGEST_REJECTION = 400
_LONGEST_RESULT = 2000
_LABELLED = re.compile(
    r"""\b([^\W\d]\w*)["']?[:= ] ?["']?([$€£¥]?)(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?![\w:/-]|[.,]\d)"""
)
_WORD = re.compile(r"""(?<![^\s("'])[^\W\d_]+(?:['’]t)?(?=[.,:;!?)"']*(?:\s|\Z))""")
_KEYED_BY_ID = re.compile(rf"(?<![^.])(?=[^.]*(?:\d|{TAG.pattern}))[^.]+(?=\.)")
_OF_TIME = re.compile(rf"{MONTH}|(?:mon|tue|wed|thu|fri|sat|sun)(?:\w*day)?|today|tomorrow|[ap]m", re.I)
_DEED = "tells of a deed"
_FIELD = re.compile(r"""["'](\w+)["']: ?(?:"((?:[^"\\]|\\.)*)"?|'([^']*)'?|([Ff]alse))""")
_ORDERS_A_CHANGE = re.compile(
    r"""(?i:\A\s*(?:insert\s+into|update\s+\S+\s+set|delete\s+from|(?:alter|drop|truncate)\s+table)\s)"""
    r"|\A(?:PUT|PATCH|DELETE)\Z|\Amutation\b[ \w]*[({]"
)
"""In SQL, HTTP or GraphQL, which a tool called `query` or `fetch` passes on."""
_HTTP_ERRORS = {str(status.value): status.phrase for status in HTTPStatus if status >= 400}
_STATUS_LINE = "|".join(rf"{code}\W+(?:\w+ Error: )?{phrase}" for code, phrase in _HTTP_ERRORS.items())
_STOCK_ERROR = re.compile(
    rf"(?is:(?:<.*<(?:title|h1)>|HTTP\S* (?:Error )?)?(?:{_STATUS_LINE})\b|HTTP\S* (?:Error )?[45]\d\d\b)"
    rf"|(?i:{'|'.join(_HTTP_ERRORS.values())})\W*\Z"
    r"|.{0,60}\[(?:Errno|WinError) -?\d+\]|Traceback \(most recent call last\)|[\w.]*(?:Error|Exception)[:(]"
)
"""How HTTP, the system and a program's own exceptions open."""
_HTTP_FIELD = re.compile(r"""["'](?:http_?)?status(?:_?code)?["']: ?["']?(\d+)""", re.I)


def verbs_of(tool: str) -> list[str]:
    """The words of a tool's name, without its namespace."""
    return words_of(re.split(r"__|[./:]", tool)[-1])


@lru_cache(maxsize=1024)
def _wildcard(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Only `*` is special: brackets are common in argument paths and test names."""
    return any(_wildcard(pattern).fullmatch(name) for pattern in patterns)


class Toolbox:
    """The tools of a suite. The contract decides, then a tool's annotations, its name and its results."""

    def __init__(self, rules: Rules, runs: Sequence[Run] = ()) -> None:
        self._rules, self._runs = rules, runs
        self._by_tool: dict[str, list[ToolRule]] = {}
        self._writes: dict[str, bool] = {}
        self._rejected: dict[tuple[str, str], bool] = {}
        self._verdict_fields: dict[str, frozenset[str]] = {}

    def rules_for(self, tool: str) -> list[ToolRule]:
        """Every rule that matches, the one that names the tool exactly first."""
        if tool not in self._by_tool:
            patterns = [pattern for pattern in self._rules.tools if matches(tool, [pattern])]
            patterns.sort(key=lambda pattern: pattern != tool)
            self._by_tool[tool] = [self._rules.tools[pattern] for pattern in patterns]
        return self._by_tool[tool]

    def ignores(self, tool: str, path: str) -> bool:
        """Ignoring an argument ignores all that it holds."""
        return any(
            matches(path, (pattern, f"{pattern}.*", f"{pattern}[]*"))
            for rule in self.rules_for(tool)
            for pattern in rule.ignore_args
        )

    def within_tolerance(self, tool: str, path: str, before: float, after: float) -> bool:
        return any(
            abs(after - before) <= max(bound.absolute, bound.relative * abs(before)) * (1 + 1e-9)
            for rule in self.rules_for(tool)
            for pattern, bound in rule.tolerance.items()
            if matches(path, [pattern])
        )

    def writes(self, tool: str) -> bool:
        """A tool writes unless something shows that it only reads."""
        if tool not in self._writes:
            declared = [rule.effect == "write" for rule in self.rules_for(tool) if rule.effect]
            self._writes[tool] = declared[0] if declared else not self._only_reads(tool)
        return self._writes[tool]

    def rejection(self, call: ToolCall) -> str | None:
        """The words in which a tool turned a write down, though it reported no error."""
        if call.error or not call.result or not self.writes(call.name):
            return None
        text = as_text(call.result)[:_LONGEST_REJECTION]
        if (call.name, text) not in self._rejected:
            self._rejected[call.name, text] = self._rejects(call, text)
        return text if self._rejected[call.name, text] else None

    def _is_the_answer(self, tool: str) -> bool:
        """Its calls are all that the model says, as in a batch: no result or reply follows them."""
        return tool in self._last_called and all(
            call.result is None and not run.outputs and len(run.llm_calls) == 1
            for run in self._runs
            for call in run.events
            if type(call) is ToolCall and call.name == tool
        )

    @cached_property
    def _last_called(self) -> set[str]:
        ended = (run for run in self._runs if run.events and type(run.events[-1]) is ToolCall)
        return {call.name for run in ended for call in run.tool_calls}

    def _only_reads(self, tool: str) -> bool:
        if self._is_the_answer(tool):
            return False
        if tool in self._annotations:
            return self._annotations[tool]
        words = verbs_of(tool)
        verb = _read_verb(words)
        if verb in ("query", "fetch") and any(map(_orders_a_change, self._calls[tool])):
            return False
        if verb == "list" and any(map(_offers_a_thing, self._calls[tool][:_LEARNT_FROM])):
            return False
        if tool in _IN_A_SANDBOX or verb in english.READ_VERBS:
            return True
        if verb and (len(words) < 3 or verb != words[0]):
            return True
        if not verb and not english.WRITE_VERBS.isdisjoint(words):
            return False
        calls = [call for call in self._calls[tool] if call.result is not None and not call.error]
        if verb:
            # Its first word may be a service's name, and then the second is the verb.
            only_acknowledges = all(english.ACKNOWLEDGES.match(as_text(call.result)) for call in calls)
            return not (only_acknowledges and (calls or words[1] in english.WRITE_VERBS))
        return _looks_things_up(calls)

    def _rejects(self, call: ToolCall, text: str) -> bool:
        if _is_stock_error(call, text):
            return True
        # All that the tool has to say, under whatever label, is one word of failure.
        sole = english.ONLY_FAILS.fullmatch(text.strip())
        if sole and sole[1].lower() not in _asked_for(call):
            return True
        if text.startswith(("{", "[")):
            return any(self._field_says_no(call, name, said) for name, said in _fields_of(text))
        if english.ACKNOWLEDGES.match(text) or "\n" in text.strip():
            return False
        return _turns_down(call, text) or (not text[0].isdigit() and (call.name, text) in self._retried)

    def _field_says_no(self, call: ToolCall, name: str, said: str | None) -> bool:
        """Only a field that says how the call went can turn it down. The others are data."""
        if said is None:
            # A false `status` may be that of a switch, and `archived` what the call asked for.
            is_undone = _says_done(call.name, name) and not any(v is False for _, v in leaves(call.args))
            return is_undone or (name in english.VERDICT_FIELDS and name != "status")
        if no := english.SAYS_NO.match(said):
            # To decline an invitation is meant to end in "declined".
            is_no = no[1].lower() not in _asked_for(call)
        else:
            is_no = _turns_down(call, said if " " in said else said.replace("_", " "))
        return is_no and said not in (call.args or {}).values() and name in self._verdicts_of(call.name)

    def _verdicts_of(self, tool: str) -> frozenset[str]:
        """The usual fields, and those in which this tool says "ok" or "done"."""
        if tool not in self._verdict_fields:
            results = {as_text(call.result)[:_LONGEST_REJECTION] for call in self._calls[tool][:_LEARNT_FROM]}
            self._verdict_fields[tool] = english.VERDICT_FIELDS.union(
                name
                for result in results
                for name, said in _fields_of(result)
                if said and english.ACKNOWLEDGES.match(said)
            )
        return self._verdict_fields[tool]

    @cached_property
    def _calls(self) -> defaultdict[str, list[ToolCall]]:
        calls: defaultdict[str, list[ToolCall]] = defaultdict(list)
        for run in self._runs:
            for event in run.events:
                if type(event) is ToolCall:
                    calls[event.name].append(event)
        return calls

    @cached_property
    def _annotations(self) -> dict[str, bool]:
        """Whether each tool that says so only reads, as the tools of an MCP server do."""
        if not any(map(_may_be_annotated, self._runs[:: 1 + len(self._runs) // _LEARNT_FROM])):
            return {}
        from foible.wire.setup import tool_annotations

        hints = {tool: said.get("readOnlyHint") for tool, said in tool_annotations(self._runs).items()}
        return {tool: hint for tool, hint in hints.items() if type(hint) is bool}

    @cached_property
    def _retried(self) -> set[tuple[str, str]]:
        """The texts, in any language, after which most runs mend their call and get another answer."""
        seen: Counter[tuple[str, str]] = Counter()
        retried: Counter[tuple[str, str]] = Counter()
        for run in self._runs[:: 1 + len(self._runs) // (4 * _LEARNT_FROM)]:
            calls = [call for call in run.tool_calls if type(call.result) is str and not call.error]
            last = {call.name: call for call in calls}
            tried = {(call.name, call.result): call for call in calls}
            seen.update(tried.keys())
            retried.update(key for key, call in tried.items() if _is_mended(call, last[call.name]))
        asked = {
            key: {canonical(c.args) for c in self._calls[key[0]] if c.result == key[1]} for key in retried
        }
        return {key for key, times in retried.items() if 2 * times > seen[key] and len(asked[key]) > 2}


def _read_verb(words: list[str]) -> str | None:
    """`get_order`, `crm_get_user` and `web_search` have one; `get_or_create_user` and `check_in` do not."""
    reads = english.READ_VERBS | english.WEAK_READ_VERBS
    joined = any(word in ("and", "or", "then") and then not in reads for word, then in pairwise(words))
    if joined or words[:2] in (["check", "in"], ["check", "out"]) or english.SURE_WRITE_VERBS & set(words):
        return None
    for position, word in enumerate(words):
        # After a namespace, as in `slack_list_channels`; but `mailing_list_subscribe` writes.
        as_a_noun = word in ("list", "read") and (
            position == len(words) - 1 or words[-1] in english.WRITE_VERBS
        )
        if word in (english.READ_VERBS if position else reads) and not (position and as_a_noun):
            return word
        if word in english.WRITE_VERBS:
            break
    return None


def _orders_a_change(call: ToolCall) -> bool:
    return any(type(value) is str and _ORDERS_A_CHANGE.match(value) for value in (call.args or {}).values())


def _offers_a_thing(call: ToolCall) -> bool:
    """To list a thing for sale gives one record, which says that it was made. A read gives a collection."""
    result, words = as_text(call.result), verbs_of(call.name)
    is_of_one = bool(call.args) and len(words) > 2 and not any(word.endswith("s") for word in words)
    state = state_of(result)
    is_made = state in ("created", "listed", "published", "posted") or (
        is_of_one and (state or acknowledges(result))
    )
    return "[" not in TAG.sub("", result) and bool(is_made)


def _fields_of(result: str) -> list[tuple[str, str | None]]:
    """An object's own fields that hold text, or None for false. It may be cut short, or printed by Python."""
    found = _FIELD.findall(result.split("{")[1]) if result.startswith("{") else []
    return [(name.lower(), None if false else text or other) for name, text, other, false in found]


def _is_stock_error(call: ToolCall, text: str) -> bool:
    """What the call itself passed is an echo, and what stands beside an acknowledgement is data."""
    said, codes = [text.strip()], []
    if text.startswith("{"):
        said = [value for name, value in _fields_of(text) if value and name in english.MESSAGE_FIELDS]
        codes = _HTTP_FIELD.findall(text.split("{")[1])
    signs = [*filter(_STOCK_ERROR.match, said), *(_HTTP_ERRORS.keys() & codes)]
    is_own = any(all(sign != str(value) for _, value in leaves(call.args)) for sign in signs)
    return is_own and not acknowledges(text)


def acknowledges(result: str) -> bool:
    """It says "ok" or the like, as it opens or in a field that says how the call went."""
    result = result[:_LONGEST_REJECTION]
    verdicts = [said for _, said in _verdicts_in(result) if said]
    return any(map(english.ACKNOWLEDGES.match, [result, re.split(r"[,.;!] ", result)[0], *verdicts]))


def shape_of(result: str) -> frozenset[str]:
    """An object's keys. Any other result is a list, a page, an acknowledgement or text."""
    if not result.startswith("{"):
        return frozenset([result[0] if result.startswith(("[", "<")) else f"text {acknowledges(result)}"])
    try:
        return frozenset(msgspec.json.decode(result) or "{")
    except (ValueError, RecursionError):
        return frozenset(re.findall(r"""["'](\w+)["']:""", result.split("{")[1]) or "{")


def state_of(result: str) -> str | None:
    """The one word, or the boolean, in which an object gives its status."""
    state = next((said or "false" for name, said in _verdicts_in(result) if name == "status"), "")
    return state.lower() if re.fullmatch(r"[^\W\d]+", state) else None


def signs_of_success(result: str) -> frozenset[str]:
    """Of an object, its fields that are true or a count. Of a line of text, whether it tells of a deed."""
    result = result[:_LONGEST_REJECTION]
    if result.startswith("{"):
        return frozenset(re.findall(r"""["'](\w+)["']: ?(?:[Tt]rue|[1-9]\d*(?![\d.]))""", result))
    is_deed = "\n" not in result.strip() and any(map(_is_participle, words_of(result)))
    return frozenset([_DEED] * is_deed)


def objections_in(result: str) -> frozenset[str]:
    """The fields in which an object lists errors, or says that it was only a trial."""
    try:
        fields = leaves(msgspec.json.decode(result)) if result.startswith("{") else []
    except (ValueError, RecursionError):
        return frozenset()
    named = ((words_of(path), value) for path, value in fields if value)
    return frozenset(
        " ".join(words)
        for words, value in named
        if "errors" in words or (value is True and "".join(words[-2:]).endswith(english.ONLY_A_TRIAL))
    )


class Part(NamedTuple):
    """What a result says in one place."""

    gist: object
    """Equal where two differ only in ids, times and running totals."""
    values: list[Any]


def amounts_in(call: ToolCall) -> dict[str, Part]:
    """By the word before it, each figure of a result that is money, or named as an amount or argument."""
    amounts: dict[str, Part] = {}
    for name, currency, figure in _LABELLED.findall(as_text(call.result)[:_LONGEST_RESULT]):
        if _names_an_amount(name, bool(currency) or is_number((call.args or {}).get(name))):
            amount = float(figure.replace(",", ""))
            amounts.setdefault(name, Part(amount, [int(amount) if amount.is_integer() else amount]))
    return amounts


def parts_of(call: ToolCall) -> dict[str, Part]:
    """By path, the words, flags and redaction tags of a result in JSON."""
    try:
        result = msgspec.json.decode(call.result) if type(call.result) is str else call.result
    except (ValueError, RecursionError):
        return {}
    parts = {}
    for path, values in grouped((_KEYED_BY_ID.sub("*", path), v) for path, v in leaves(result)).items():
        ending = words_of(path)[-2:]
        name = "".join(ending[-1:])
        gist = frozenset(_gist(value, name in english.PASSING_NAMES) for value in values)
        if "status" in ending and any(str(value) in _HTTP_ERRORS for value in values):
            gist = frozenset(["error"])
        elif not english.FAILURE_NAMES.isdisjoint(ending) and all(type(value) is int for value in values):
            gist = frozenset(["some" if any(values) else "none"])
        parts[path] = Part(gist, values)
    return parts


def _gist(value: Any, is_passing: bool) -> str:
    if value in (None, "") or type(value) is bool:
        return canonical(None if value == "" else value)
    if type(value) is not str or is_passing:
        return ""
    if is_tag(value):
        return value
    text = value[:_LONGEST_REJECTION]
    if text.isupper() or " " not in text:
        text = text.lower().replace("_", " ") if text.replace("_", "").isalpha() else text.lower()
    # In a sentence, a word in capitals may be a code.
    said = (word for word in _WORD.findall(text) if word[1:] == word[1:].lower() or says_no(word))
    return " ".join(stem(word.lower()) for word in said if not _OF_TIME.fullmatch(word))


def says_no(value: Any) -> bool:
    text = value[:_LONGEST_REJECTION].replace("_", " ") if type(value) is str else ""
    return bool(english.SAYS_NO.match(text) or english.REJECTS.search(text))


@lru_cache(maxsize=1024)
def _names_an_amount(name: str, is_likely: bool) -> bool:
    words = words_of(name)
    is_amount = is_likely or not english.AMOUNT_NAMES.isdisjoint(words)
    return is_amount and english.NO_AMOUNT_NAMES.isdisjoint(words)


def lacks(result: str, sign: str) -> bool:
    """Whether, in the place of that sign of success, it has nothing."""
    if sign == _DEED:
        return not result.startswith("{") and not signs_of_success(result.replace("\n", " "))
    return bool(re.search(rf"""["']{sign}["']: ?(?:[Ff]alse|null|None|0(?![\d.]))""", result))


def _is_participle(word: str) -> bool:
    return (len(word) > 4 and word.endswith("ed")) or word in english.PARTICIPLES.values()


def _verdicts_in(result: str) -> list[tuple[str, str | None]]:
    fields = _fields_of(re.sub(r": ?[Tt]rue", ':"true"', result[:_LONGEST_REJECTION]))
    return [(name, said) for name, said in fields if name in english.VERDICT_FIELDS]


def _says_done(tool: str, field: str) -> bool:
    """As `watered` does for `water_plant`, and `created` for `merge_request_create`."""
    sure = english.SURE_WRITE_VERBS | english.UPDATE_VERBS
    verb = min(
        verbs_of(tool), key=lambda word: (word not in sure, word not in english.WRITE_VERBS), default=""
    )
    return field == english.PARTICIPLES.get(verb) or bool(re.fullmatch(f"{verb.rstrip('ey')}.?ed", field))


def _turns_down(call: ToolCall, text: str) -> bool:
    """Its opening does so in the tool's own words, and not in those that it was passed."""
    if english.ACKNOWLEDGES.match(text) or not english.REJECTS.search(text):
        return False
    for _, value in leaves(call.args):
        text = text.replace(value, "") if type(value) is str and len(value) > 3 else text
    return bool(english.REJECTS.search(re.split(r"[.;] |, but", text)[0], 0, 120))


def _asked_for(call: ToolCall) -> str:
    """The tool's name, and the single words that it was passed."""
    passed = (value for value in (call.args or {}).values() if type(value) is str and value.isalpha())
    return " ".join([call.name, *passed]).lower()


def _looks_things_up(calls: list[ToolCall]) -> bool:
    """It gives collections of data, the same for the same question. A write reports what it did."""
    answers: dict[str, set[str]] = defaultdict(set)
    for call in sorted(calls, key=lambda call: canonical(call.args))[:_LEARNT_FROM]:
        answers[canonical(call.args)].add(as_text(call.result))
    found = [_is_collection(min(texts), asked) for asked, texts in answers.items()]
    is_steady = all(len(texts) == 1 for texts in answers.values())
    return is_steady and sum(found) >= _FEWEST_LOOKUPS and 2 * sum(found) >= len(found)


def _is_collection(text: str, asked: str) -> bool:
    """Several records, or a series of figures, that the call did not itself hold."""
    try:
        value: Any = msgspec.json.decode(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return False
    if type(value) is dict and len(lists := [each for each in value.values() if type(each) is list]) == 1:
        value = lists[0] if len(value) <= 2 else value
    if type(value) is dict:
        # A series is keyed by data, such as days, and a record by the names of its fields.
        return len(value) > 1 and all(any(map(str.isdigit, key)) for key in value)
    if type(value) is not list or len(value) < 2 or not all(type(item) is dict for item in value):
        return False
    return not any(type(held) is str and f'"{held}"' in asked for held in list(value[0].values())[:1])


def _is_mended(call: ToolCall, last: ToolCall) -> bool:
    old, new = call.args or {}, last.args or {}
    kept = sum(new.get(key) == value for key, value in old.items())
    return last.result != call.result and old != new and 2 * kept >= len(old)


def _may_be_annotated(run: Run) -> bool:
    return any(
        type(event) is Request
        or getattr(event, "annotations", None)
        or getattr(event, "tool_annotations", None)
        for event in run.events
    )
