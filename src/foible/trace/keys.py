"""Finds keys in any text, by their maker's prefix or by the name that stands before or above them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from foible.trace.in_text import uncoloured
from foible.trace.names import words_of
from foible.trace.tags import tag_of

KEY_LENGTH = 8
"""No real key is shorter."""

CREDENTIAL_PARAMETER = re.compile(
    # A short code is a country's or a coupon's, and a token that marks a page opens nothing.
    r"([?&](?![\w-]*(?:page|paging|pagination|next|continuation|sync|cursor)[-_]?token=)"
    r"(?:key|sig|jwt|pwd|auth(?:orization)?|code(?==[^&\s\"'#]{20})"
    r"|[\w-]*(?:(?:api|access)[-_]?key|-key|token|secret|passw(?:or)?d|signature|credential))=)"
    r"([^&\s\"'#\\]+)",
    re.I,
)

# Each of these reads a name as `snake_case` gives it.
_CREDENTIAL = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|pwd|authorization|credentials?|cookie|connection_?string"
    r"|(?:^|_)(?:auth|pass|pat|jwt|dsn))(?![a-z])"
)
_OPENS_NOTHING = re.compile(
    r"(?:cache|idempotency|partition|sort|primary|foreign|hash|range|routing|object|project|issue|gpg)_?key"
    r"|(?:page|paging|pagination|next|continuation|sync|cursor|stop|start|end|eos|bos|pad|max|per)_?token"
    r"|public|publishable|^(?:old)?pwd$"
    r"|(?<!access_key)_(?:id|name|file|path|dir|url|uri|endpoint|host|sock|type|mode|method|header|prefix|limit|count|usage"
    r"|env|var|arn|user|username|email|domain|provider|scope|version|format|algorithm|expiry|at)$"
)
SURE_CREDENTIAL = re.compile(
    r"(?:api_?key|(?:secret|private|account|subscription)_(?:access_)?key|^authorization|connection_?string"
    r"|(?:access|auth|authorization|bearer|refresh|session)_?token|client_?secret)$"
)

_SHORTEST_RUN, _LONGEST_LEAD = 16, 100
_OPENING = 300
"""Enough to tell a key by. The rest may be a whole image."""
_IN_A_KEY = bytes(b"k"[0] if re.match(rb"[\w.+/~%-]", bytes([n])) else b" "[0] for n in range(256))
_RUN = b"k" * _SHORTEST_RUN
"""Of the characters that keys are made of. To search a mask is many times faster than to search the text."""
_MAKERS_PREFIX = re.compile(
    r"(?:(?<![\w+-])|(?<=\\[nrt])|(?<=%[\dA-F]{2}))"
    r"(?:c?sk-|[sr]k_(?:live|test|prod)_|gsk_|xai-|hf_|pplx-|tvly-|nvapi-|r8_|fw_|pcsk_|lsv2_|ya29\.|SG\."
    r"|gh[pousr]_|github_pat_|glpat-|xox[abeoprs]-|xapp-|npm_|pypi-AgE|shpat_|dop_v1_|lin_api_|ntn_"
    r"|(?P<sure>AIza[\w-]{35}(?![\w+/-])|A[KS]IA[A-Z2-7]{16}(?![\w+/-])|eyJ[\w-]{8,200}+\.eyJ))",
    re.A,
)
_REST_OF_KEY = re.compile(r"[\w-]*+(?:\.[\w-]{6,}+)*+", re.A)
_STRETCH = re.compile(r"[A-Za-z\d]++")
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z](?![a-z]{2}))")
_AROUND_NAMES = " \t\"'`\\*"
_BETWEEN_WORDS = re.compile(r"""(?:\\++[nrt]|[\s"'`\\*,:{}])++""")
_BETWEEN_ITEMS = re.compile(r"""(?:\\++[nrt]|[\s"'\\,])++""")
_PRINTED_NAME = re.compile(r"[\w.-]+(?: [\w.-]+)?")
_BEFORE_IDS = ('"id":"', 'call_id":"', 'use_id":"')
"""Most of the random words in a trace follow one of these."""
_BEFORE_CELL = (",", ";", "|", "\n", "\\n", "\\t")
_HEADING_ENDS = [
    re.compile(word + rb"""(?=(?:[*`]{1,2}|\\{0,8}+")? {0,80}+(?:[,;|\t\r\n]|\\{1,8}+[nrt]))""")
    for word in (b"key", b"token", b"secret", b"password")
]
"""One pattern for each, since a search for a plain opening is far quicker."""
_LINE_END = re.compile(r"""\n|(?<!\\)\\++n|(?P<last>"(?:[}\]]|,\ ?\\{0,8}+"\w{1,40}+\\{0,8}+":)|\Z)""")
"""In serialised JSON, a table's last line ends with its string."""
_BEFORE_TABLE = re.compile(r"""\n|\\n|[:\[] ?\\{0,8}+["']""")
_TAB = re.compile(r"(?<!\\)\\++[rt]")
_LONGEST_HEADINGS = 1000
_IN_CONNECTION_STRING = re.compile(r""";\ ?(?i:pwd|password)=(?!/)([^\s"'\\;]++)""")
_ASSIGNS_IN_CODE = re.compile(
    r"""(?:\(\\*+["'][\w-]++(?P<default>)\\*+["'],(?:\ ?default=)?"""  # getenv("NAME", "...")
    r"""|(?::[\w\[\]|&.<>' ]*+(?<=[ :])|\ string\ )?="""  # name: str = "...", and name := "..."
    r"""|\)?\ (?:or|\|\||\?\?))"""  # env.NAME || "..."
    r"""(?:\ ?(?:new\ )?[\w.:]++\((?:default=)?)?\Z"""  # SecretStr("...")
)
_SCHEMES = ("bearer", "basic", "token")
_URL = re.compile(r"""://([^\s"'\\<>/?#]*+)([^\s"'\\<>?#,)]*+)""")
_PASSWORD_VARIABLE = re.compile(r"""PASSWORD=\\{0,8}+["']?([^\s"'\\]++)""")
_NO_PASSWORD = re.compile(r"[$%]\w*|[A-Za-z_.-]*|.*[<{(\[].*|\W*")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\]|(?<=\d)[→|])*+)")
_LINE_OF_KEY = re.compile(r"\\+[nrt]|([A-Za-z\d+/]++)")
_WORD_START = re.compile(rf"(?:(?<![A-Za-z\d])|(?<=\\[nrt])|(?<=%[\dA-F]{{2}}))(?=(\S{{{KEY_LENGTH}}}))")


@lru_cache(maxsize=4096)
def credential_word(name: str) -> Literal["last", "earlier"] | None:
    words = snake_case(name)
    ends = [word.end() for word in _CREDENTIAL.finditer(words)]
    if not ends or _OPENS_NOTHING.search(words):
        return None
    return "last" if ends[-1] == len(words) else "earlier"


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """Without its digits, so that `API_KEY_2` ends in `key`."""
    return "_".join(filter(str.isalpha, words_of(name[-200:])))


def keys_in(text: str) -> Iterator[str]:
    """What is surely a key, by its maker's prefix or by where it stands. The text may be serialised JSON."""
    yield from _among_words(text)
    # To look for one character is ten times faster than any pattern.
    if "/" in text:
        yield from _in_urls(text)
    if "=" in text:
        yield from filter(
            _is_password, _PASSWORD_VARIABLE.findall(text) + _IN_CONNECTION_STRING.findall(text)
        )
    for body in _PRIVATE_KEY.findall(text) if "K" in text else ():
        if any(map(looks_random, lines := _LINE_OF_KEY.findall(body))):
            yield from (line for line in lines if len(line) >= KEY_LENGTH and _CHANGE_OF_KIND.search(line))


def _in_urls(text: str) -> Iterator[str]:
    for url in _URL.finditer(text):
        host, path = url.groups()
        if _is_password(password := host.rpartition("@")[0].partition(":")[2]):
            yield password
        # Such an address is all that it takes to use the server.
        if (
            host.startswith(("mcp.", "hooks."))
            or path.endswith(("/mcp", "/sse", "/mcp/"))
            or text[max(0, url.start() - 40) : url.start()]
            .rstrip(f"https:{_AROUND_NAMES}")
            .endswith("server_url")
        ):
            yield from filter(looks_random, path.split("/"))


def _among_words(text: str) -> Iterator[str]:
    mask, listed, has_cells = _mask(text), 0, False
    for start, end in _runs(text, mask):
        opening, is_id = text[start : min(end, start + _OPENING)], text.endswith(_BEFORE_IDS, 0, start)
        if not (is_id or _may_hold_a_key(opening)):
            continue
        if made := _MAKERS_PREFIX.search(text, start, start + len(opening)):
            rest = next(_REST_OF_KEY.finditer(text, made.end()))
            if made["sure"] or looks_random(rest[0]):
                yield text[made.start() : rest.end()]
                continue
        if is_id:
            continue
        lead = text[max(0, start - _LONGEST_LEAD) : start].rstrip(_AROUND_NAMES)
        if lead.endswith((":", "=", "：", ">")):
            is_key = _is_named_a_key(text, mask, start, lead)
        else:
            has_cells = has_cells or lead.endswith(_BEFORE_CELL) or text[start - 1] == "\t"
            follows = listed and _BETWEEN_ITEMS.fullmatch(text, listed, start)
            listed = end if follows or _opens_list_of_keys(lead) else 0
            is_key = bool(listed) or _is_named_a_key(text, mask, start, lead)
        is_key = is_key or _is_assigned_in_code(text, mask, start, lead)
        if is_key and looks_random(word := text[start:end].rstrip(".")):
            yield word
    if has_cells:
        yield from _in_columns(text)


def random_words(text: str) -> Iterator[str]:
    """Each may be a key that nothing around it marks as one."""
    return filter(looks_random, (text[start:end].rstrip(".") for start, end in _runs(text, _mask(text))))


def looks_random(word: str) -> bool:
    """Unlike `YOUR_API_KEY`, `sk-learn-tutorial-2024` and `settings.oauth2AccessToken`."""
    if len(word) < _SHORTEST_RUN or word.startswith("0x"):
        return False
    stretches = _STRETCH.findall(word[:_OPENING])
    changes = sum(len(_CHANGE_OF_KIND.findall(each)) for each in stretches if len(each) >= 4)
    return changes >= (3 if max(map(len, stretches), default=0) >= 20 and "." not in word else 5)


@lru_cache(maxsize=4096)
def _may_hold_a_key(word: str) -> bool:
    """Most long words are names, which a trace repeats on each line."""
    return len(_CHANGE_OF_KIND.findall(word)) >= 3 or bool(_MAKERS_PREFIX.search(word))


def _mask(text: str) -> bytearray:
    """With a space at its end. Bytes would take half as long again to translate."""
    return bytearray(text + " ", "ascii", "replace").translate(_IN_A_KEY)


def _runs(text: str, mask: bytearray) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := mask.find(_RUN, end)) >= 0:
        yield _after_escape(text, start), (end := mask.index(b" ", start))


def _after_escape(text: str, start: int) -> int:
    if start and text[start - 1] == "\\":
        return start + (5 if text.startswith("u00", start) else text.startswith(("n", "r", "t"), start))
    return start


def _is_named_a_key(text: str, mask: bytearray, start: int, lead: str) -> bool:
    """`lead` is what stands before it, without quotes and spaces at its end."""
    first, is_assigned = max(0, start - _LONGEST_LEAD), lead.endswith(("=", ":", "：", ">"))
    end = first + len(lead[:-1].rstrip(f"{_AROUND_NAMES}]") if is_assigned else lead)
    begin = _after_escape(text, max(first, mask.rfind(b" ", first, end) + 1))
    name = text[begin:end]
    if not is_assigned:
        is_flag = name.startswith("--") and _names_a_key(name, is_in_query=False)
        return is_flag or (name.lower() in _SCHEMES and text[end:start] == " ")
    if name.lower() == "value":
        name = _last_word(text[first:begin])
    elif name in ("key", "Key") and text.endswith(" ", 0, begin):
        name = f"{_last_word(text[first:begin])} {name}"
    elif lead.endswith(">") and ("/" in name or not text.endswith(("<", ":"), 0, begin)):
        return False
    return _names_a_key(name, is_in_query=text.endswith(("?", "&", "&amp;", "u0026"), 0, begin))


def _is_assigned_in_code(text: str, mask: bytearray, start: int, lead: str) -> bool:
    """In source code, a type, a call or a default may stand between a name and its string."""
    if not text.endswith(('"', "'", "`"), 0, start) or (lead.endswith(",") and "(" not in lead):
        return False
    if not (lead.endswith(("=", "(", ",", " or", "||", "??")) and (code := _ASSIGNS_IN_CODE.search(lead))):
        return False
    return _is_named_a_key(text, mask, start, lead[: max(code.start(), code.start("default"))] + "=")


def _last_word(lead: str) -> str:
    return _BETWEEN_WORDS.sub(" ", lead).rstrip().rpartition(" ")[2]


def _opens_list_of_keys(lead: str) -> bool:
    before, bracket, rest = lead.rpartition("[")
    if not bracket or (rest and not _BETWEEN_ITEMS.fullmatch(rest)):
        return False
    name = _last_word(before.rstrip(" ="))
    return _names_a_key(name[:-1] if name.endswith(("s", "S")) else name, is_in_query=False)


def _in_columns(text: str) -> Iterator[str]:
    """Of CSV and Markdown. Each line is read at most twice, however many headings there are."""
    lower, done = text.encode("ascii", "replace").lower(), 0
    for place in sorted(found.end() for pattern in _HEADING_ENDS for found in pattern.finditer(lower)):
        if place < done:
            continue
        line = next(_LINE_END.finditer(text, place))
        lead = _BEFORE_TABLE.split(text[max(done, place - _LONGEST_HEADINGS) : place])[-1]
        header, done = lead + text[place : line.start()], line.end()
        # A quote with no partner opens the string that holds the table.
        header = header.partition('"')[2] if header.count('"') % 2 else header
        mark = max(",;|\t", key=_TAB.sub("\t", header).count)
        titles = [title.strip(f"{_AROUND_NAMES}\r") for title in _cells(header, mark)]
        columns = [n for n, title in enumerate(titles) if _heads_keys(title)]
        while columns and line["last"] is None:
            line = next(_LINE_END.finditer(text, done))
            cells = _cells(text[done : line.start()], mark)
            if len(cells) < len(titles) or (len(titles) == 1 and len(cells[0].split()) != 1):
                break
            done = line.end()
            yield from (
                word for n in columns if len(cells[n].split()) == 1 for word in random_words(cells[n])
            )


def _heads_keys(title: str) -> bool:
    return bool(_PRINTED_NAME.fullmatch(title)) and _names_a_key(title, is_in_query=False)


def _cells(row: str, mark: str) -> list[str]:
    """A delimiter between quotes parts no cells."""
    pieces = _TAB.sub("\t", row).split('"')
    pieces[1::2] = (piece.replace(mark, " ") for piece in pieces[1::2])
    return '"'.join(pieces).split(mark)


@lru_cache(maxsize=4096)
def _names_a_key(name: str, *, is_in_query: bool) -> bool:
    """A record's `key` or `row_key` only names it."""
    if is_in_query and (name == "appid" or CREDENTIAL_PARAMETER.match(f"?{name}=x")):
        return True
    if name.isupper():
        return credential_word(name) is not None
    words = snake_case(name)
    is_sure = SURE_CREDENTIAL.search(words) or words.endswith("access_key") or name.lower().endswith("-key")
    return credential_word(name) == "last" and bool(is_sure or not words.endswith("key"))


def _is_password(word: str) -> bool:
    """Documentation has `password`, `${DB_PASSWORD}` or `<yours>` in its place."""
    return KEY_LENGTH <= len(word) <= _LONGEST_LEAD and (
        looks_random(word) or not _NO_PASSWORD.fullmatch(word)
    )


class Keys:
    """Those found so far. Each gets a tag wherever it is repeated, so that another key is still a change."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._lengths: dict[str, set[int]] = {}
        """By how the keys begin."""

    def __bool__(self) -> bool:
        return bool(self._keys)

    def learn(self, text: str) -> "Keys":
        for key in keys_in(uncoloured(text).text) if len(text) >= _SHORTEST_RUN else ():
            self._keys.add(key)
            self._lengths.setdefault(key[:KEY_LENGTH], set()).add(len(key))
        return self

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        end = 0
        for word in _WORD_START.finditer(text) if self else ():
            if (start := word.start()) >= end and (lengths := self._lengths.get(word[1])):
                fitting = [n for n in lengths if text[start : start + n] in self._keys]
                if fitting:
                    yield start, (end := min(len(text), start + max(fitting)))

    def hide(self, text: str) -> str:
        seen = uncoloured(text)
        return seen.replaced((*span, tag_of(seen.text[slice(*span)])) for span in self.spans(seen.text))
