"""What an argument's name says about it."""

from functools import lru_cache

from foible.diff.tools import words_of

# fmt: off
ID = frozenset({"id", "ids", "uuid", "sku", "number", "no", "ref", "reference", "email"})
POSITION = frozenset({
    "column", "index", "level", "line", "offset", "page", "priority", "range", "rank", "row", "step",
    "version", "year",
})
HOW_MANY = frozenset({"count", "days", "hours", "k", "limit", "max", "n", "results", "rows", "size", "top"})
DURATION = frozenset({"delay", "duration", "interval", "period", "sleep", "timeout", "ttl", "wait"})
RECIPIENT = frozenset({"bcc", "cc", "recipient", "recipients", "to"})
SEARCH = frozenset({"expression", "keyword", "keywords", "pattern", "q", "query", "regex", "sql", "term"})
MADE_UP = frozenset({
    "branch", "command", "content", "file", "filename", "key", "label", "model", "name", "password", "path",
    "tag", "text", "title",
})
FREE_TEXT = SEARCH | {
    "body", "caption", "cmd", "command", "comment", "comments", "content", "contents", "description",
    "details", "explanation", "html", "input", "instructions", "justification", "memo", "message", "msg",
    "note", "notes", "patch", "prompt", "question", "rationale", "reason", "reasoning", "script", "str",
    "string", "subject", "summary", "text", "thought", "title",
}
FOR_A_MACHINE = SEARCH | {"cmd", "code", "command", "diff", "html", "patch", "script"}
THROWAWAY = frozenset({"idempotency", "nonce", "rationale", "reasoning", "thought"})
CASE_MATTERS = frozenset({"branch", "file", "filename", "key", "password", "path", "secret", "token"})
OPTIONAL = POSITION | {
    "comment", "description", "encoding", "explanation", "format", "language", "limit", "locale", "memo",
    "note", "notes", "options", "reason", "retries", "sort", "tags", "thought", "timeout",
}
# fmt: on


@lru_cache(maxsize=4096)
def key_words(path: str) -> tuple[str, ...]:
    """The words of the last key in a path."""
    return tuple(words_of(path.rpartition(".")[2]))


def names(path: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(key_words(path))
