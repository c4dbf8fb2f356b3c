"""Finds what no user should see in a reply: reasoning, control tokens, a call as text, a loop, the prompt."""

import re
from collections.abc import Iterable
from functools import lru_cache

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


def spelt_call(reply: str, tools: Iterable[str]) -> str | None:
    """One of the tools, written as code would call it."""
    calls = (
        re.search(rf"(?<!\w){re.escape(tool)}(?:\((?:\w+ ?=|[{{\"')])| ?\{{\")", reply) for tool in tools
    )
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
