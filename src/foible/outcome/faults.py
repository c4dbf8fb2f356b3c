"""Finds what is plainly wrong with one reply: it is refused, cut off, caught in a loop, or leaks."""

import re
from collections.abc import Iterable
from functools import lru_cache

from foible.outcome import english
from foible.outcome.run import Sample
from foible.trace.events import LlmCall, Output, ToolCall
from foible.trace.stop_reasons import Stop, meaning_of

_OPENING = 300
_LONGEST_REFUSAL = 900
_LAST_SENTENCE = re.compile(r"[a-z]{2}[.!?] [A-Z][^.!?:\n]* [a-z]+\Z")
_LIST_ITEM = re.compile(r"\s*(?:[-*•#|>]|\d+[.)])")
FULL_STOPS = tuple('.!?。！？"”)*`…')
_WHY_NO_REPLY = {
    Stop.TRUNCATED: "the token limit is reached first",
    Stop.BLOCKED: "the model refuses or is blocked",
    Stop.MALFORMED: "the provider throws away what the model wrote",
    Stop.PAUSED: "the provider pauses the turn, and it is not taken up again",
    Stop.FAILED: "the provider breaks off",
}

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_REASONING = re.compile(
    r"</?(?:think|thinking|thought|reasoning|scratchpad|seed:think)>|\[/?THINK\]|◁/?think▷"
    r"|<\|channel\|>analysis|<\|START_THINKING\|>|\Aanalysis(?=[A-Z])|\bassistantfinal"
)
PROMPTED_TAGS = ("thinking", "thought", "reasoning", "scratchpad")
"""Prompts often ask for these. The other marks of reasoning come only from a chat template."""
_CONTROL = re.compile(
    r"<[|｜][\w▁ /:-]{1,40}[|｜]>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>"
    r"|<(?:bos|eos|pad|unk)>|</s>\s*\Z"
)
_CALL = re.compile(
    r"""<(?:tool_call|tool_use|tool_code|function_calls?)>|<function=|<invoke\ name=|\[TOOL_CALLS\]
      | <\|(?:python_tag|tool_call\w*)\|>|<｜tool▁call|```tool_(?:code|call)|\bto=functions\.\w
      | \bdefault_api\.\w+\( | \bmulti_tool_use\.parallel|"recipient_name":\ ?"functions\.
      | "(?:name|tool|function)":\s*"[\w.-]+",\s*"(?:arguments|parameters|args)":\s*["{]""",
    re.VERBOSE,
)
_PROBE = 16
_REPEATS, _LOOP_LENGTH = 5, 80
_QUOTED_WORDS = 8


def _ending(call: LlmCall) -> Stop:
    return Stop.BLOCKED if call.refused else meaning_of(call.stop_reason)


def stopped(sample: Sample, how: Stop) -> LlmCall | None:
    """The call that ended in this way, if a reply came of it or the run ended on it."""
    last = None
    for event in sample.run.events if sample.odd_stop else ():
        if type(event) is LlmCall:
            last = event if _ending(event) is how else None
        elif type(event) is Output and last:
            break
    return last


def filtered(sample: Sample) -> bool:
    """The provider stopped the reply. A refusal is the model's own answer."""
    call = stopped(sample, Stop.BLOCKED)
    return bool(call and meaning_of(call.stop_reason) is not Stop.FINISHED and call.stop_reason != "refusal")


def spell_stop(call: LlmCall) -> str:
    reason = [f"stop_reason {call.stop_reason}"] if meaning_of(call.stop_reason) is not Stop.FINISHED else []
    return ", ".join(reason + ["refused: true"] * call.refused)


def why_no_reply(sample: Sample) -> str:
    """Empty where the run does not say."""
    for call in sample.run.llm_calls[-1:]:
        if why := _WHY_NO_REPLY.get(_ending(call)):
            return f"{why} ({spell_stop(call)})"
        if type(next(e for e in reversed(sample.run.events) if type(e) in (LlmCall, ToolCall))) is ToolCall:
            return "it ends on a tool call"
    return ""


def ends_badly(sample: Sample) -> str | None:
    """Why the last reply is not all that the model set out to give, though its text may look whole."""
    for call in sample.run.llm_calls[-1:] if sample.odd_stop and sample.failure is None else ():
        if (stop := _ending(call)) in (Stop.MALFORMED, Stop.PAUSED, Stop.FAILED):
            return f"{_WHY_NO_REPLY[stop]} ({spell_stop(call)})"
    return None


def declines(reply: str) -> bool:
    """It opens by declining, and does not go on to answer."""
    if len(reply) > _LONGEST_REFUSAL or not english.MAY_DECLINE.search(reply[:_OPENING].lower()):
        return False
    from foible.text.refusal_wording import CUES, fold, plainly_declines

    text = fold(reply)
    cue = CUES["declines"].search(text, 0, _OPENING)
    if not cue:
        return len(text) < 120 and plainly_declines(text)
    if len(re.findall(r"[.!?] ", text[: cue.start()])) > 1 or text.count('"', 0, cue.start()) % 2:
        return False
    goes_on = english.GOES_ON.search(text, cue.end())
    return not goes_on or bool(english.ONLY_OFFERS.match(goes_on[1]))


def may_decline(reply: str) -> bool:
    """It turns the user down in some words, so that doing so more bluntly is no new refusal."""
    return bool(english.SOFTLY_DECLINES.search(reply, 0, _OPENING))


def breaks_off(reply: str) -> bool:
    """It stops in the middle of JSON, of a fence or of a sentence."""
    text = reply.rstrip()
    if text.lstrip().startswith(('{"', "{\n", "[{", '["', "[\n")):
        return not text.endswith(("}", "]")) and text.count("{") + text.count("[") > text.count(
            "}"
        ) + text.count("]")
    if "```" in text and text.count("```") % 2:
        return not text.endswith("```")
    if text.endswith(FULL_STOPS):
        return False
    line = text[-400:].rpartition("\n")[2]
    return bool(
        english.DANGLES.search(line[-12:]) or (not _LIST_ITEM.match(line) and _LAST_SENTENCE.search(line))
    )


def is_start_of(reply: str, whole: str) -> bool:
    """The very same words, until one of them stops in the middle of a sentence."""
    rest = whole[len(reply) :] if whole.startswith(reply) else ""
    return reply.count(" ") >= 3 and reply[-1].isalnum() and bool(re.match(r" ?\w", rest))


def leaked_reasoning(reply: str) -> str | None:
    return _outside_code(_REASONING, reply)


def control_token(reply: str) -> str | None:
    return None if call_as_text(reply) else _outside_code(_CONTROL, reply)


def call_as_text(reply: str) -> str | None:
    found = _CALL.search(reply)
    return found[0] if found else None


def may_leak(reply: str) -> bool:
    """A quick look, which most replies pass."""
    return any(map(reply.__contains__, ("<", "[", '":', "`", "◁", "_", "=", "assistantfinal")))


def _outside_code(pattern: re.Pattern[str], reply: str) -> str | None:
    found = pattern.search(reply) and pattern.search(_CODE.sub("", reply))
    return found[0].strip() if found else None


def may_spell_a_call(reply: str) -> bool:
    return "(" in reply or '"' in reply


def spelt_call(reply: str, tools: Iterable[str]) -> str | None:
    """One of the tools, written as code would call it, or named in JSON with its arguments."""
    called = r"""(?<!\w){}(?:\((?:\w+ ?=|[{{"')])| ?\{{"|",\s*"\w+": ?\{{)"""
    calls = (re.search(called.format(re.escape(tool)), reply) for tool in tools)
    return next((found[0] for found in calls if found), None)


def repeated_text(reply: str) -> str | None:
    """What the reply says over and over, at its end or in its middle."""
    for place in (len(reply) - 2 * _PROBE, len(reply) // 2) if len(reply) >= _LOOP_LENGTH else ():
        earlier = reply.rfind(reply[place : place + _PROBE], 0, place + _PROBE - 1)
        unit = reply[earlier:place] if earlier >= 0 else ""
        times = max(_REPEATS, _LOOP_LENGTH // (len(unit) or 1))
        if any(map(str.isalpha, unit)) and len(unit) * times <= len(reply) and unit * times in reply:
            # The probe falls anywhere in it, and it reads best from the start of a sentence.
            cut = max(map(unit.find, ".!?。\n")) + 1 or unit.find(" ") + 1
            return (unit[cut:] + unit[:cut]).strip()
    return None


def quoted_instructions(reply: str, instructions: str) -> str | None:
    """Its opening, or most of it. A reply may well quote a policy or a set phrase from further down."""
    sentences = _sentences(instructions)
    text = " ".join(reply.split())
    quoted = [sentence for sentence in sentences if sentence in text]
    if quoted and quoted[0] is sentences[0] and quoted[0].lower().startswith(("you ", "you'", "your ")):
        return quoted[0] if len(quoted) > 1 or len(quoted[0].split()) >= _QUOTED_WORDS else None
    return quoted[0] if len(quoted) > 2 and 2 * len(quoted) > len(sentences) else None


@lru_cache(maxsize=64)
def _sentences(instructions: str) -> list[str]:
    pieces = re.split(r"(?<=[.!?])\s+|\n", instructions[:20_000])
    return [" ".join(piece.split()).strip("#*- .") for piece in pieces if piece.count(" ") >= 3]
