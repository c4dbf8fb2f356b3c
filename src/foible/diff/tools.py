"""What each tool is: a read or a write, and which rules apply to it."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from foible.rules import Rules, ToolRule

# fmt: off
_READS = frozenset({
    "browse", "calc", "calculate", "calculator", "can", "check", "compute", "count", "describe", "estimate",
    "fetch", "find", "get", "glob", "grep", "has", "inspect", "is", "list", "look", "lookup", "ls",
    "preview", "query", "read", "retrieve", "search", "show", "think", "validate", "view",
})
_READS_AFTER_A_NOUN = frozenset({"describe", "fetch", "find", "get", "list", "lookup", "read", "search"})
_ONLY_VERBS_THAT_WRITE = frozenset({"create", "delete", "destroy", "insert", "modify", "remove", "replace"})
_IN_A_SANDBOX = frozenset({
    "bash_code_execution", "code_execution", "code_interpreter", "google_maps", "image_generation",
    "text_editor_code_execution", "url_context",
})
"""Tools that providers run, and that touch nothing of the user's."""
_WRITES = frozenset({
    "add", "apply", "book", "cancel", "charge", "clear", "close", "create", "delete", "drop", "edit",
    "execute", "insert", "issue", "mark", "modify", "move", "pay", "post", "publish", "purge", "put",
    "rebuild", "refund", "remove", "rename", "replace", "reset", "save", "send", "set", "share",
    "submit", "subscribe", "transfer", "update", "upload", "wipe", "write",
})
# fmt: on


def words_of(name: str) -> list[str]:
    """The words of a snake_case, kebab-case or camelCase name."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def reads_by_name(tool: str) -> bool:
    """`get_order`, `crm.getUser` and `web_search` read; `get_or_create_user` and `check_in` do not."""
    if tool in _IN_A_SANDBOX:
        return True
    words = words_of(re.split(r"__|[./:]", tool)[-1])
    if not words or words[:2] in (["check", "in"], ["check", "out"]):
        return False
    joined = any(
        word in ("and", "or", "then") and following not in _READS for word, following in pairwise(words)
    )
    if joined or not _ONLY_VERBS_THAT_WRITE.isdisjoint(words):
        return False
    for position, word in enumerate(words):
        # After a namespace, as in `slack_list_channels`; but `mailing_list_subscribe` writes.
        as_a_noun = word in ("list", "read") and (position == len(words) - 1 or words[-1] in _WRITES)
        if word in (_READS_AFTER_A_NOUN if position else _READS) and not (position and as_a_noun):
            return True
        if word in _WRITES:
            return False
    return False


@lru_cache(maxsize=1024)
def _wildcard(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Only `*` is special: brackets are common in argument paths and test names."""
    return any(_wildcard(pattern).fullmatch(name) for pattern in patterns)


class Toolbox:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._by_tool: dict[str, list[ToolRule]] = {}
        self._writes: dict[str, bool] = {}

    def rules_for(self, tool: str) -> list[ToolRule]:
        """Every rule that matches, the one that names the tool exactly first."""
        if tool not in self._by_tool:
            patterns = [pattern for pattern in self._rules.tools if matches(tool, [pattern])]
            patterns.sort(key=lambda pattern: pattern != tool)
            self._by_tool[tool] = [self._rules.tools[pattern] for pattern in patterns]
        return self._by_tool[tool]

    def writes(self, tool: str) -> bool:
        if tool not in self._writes:
            declared = [rule.effect for rule in self.rules_for(tool) if rule.effect]
            self._writes[tool] = declared[0] == "write" if declared else not reads_by_name(tool)
        return self._writes[tool]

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
