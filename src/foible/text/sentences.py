"""Splits Markdown text into sentences, counts its words, and removes leaked reasoning."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

_TAG = r"(?:think|thinking|thought|reasoning)"
_THINKING_OPENS = re.compile(rf"\s*[<\[]{_TAG}[>\]]", re.IGNORECASE)
_THINKING_CLOSES = re.compile(rf"[<\[]/{_TAG}[>\]]", re.IGNORECASE)
_STRAY_CLOSE = re.compile(r"(?<!`)</think>", re.IGNORECASE)
_ANSWER_TAG = re.compile(r"\A<answer>|</answer>\Z")

_LINE = re.compile(r"[^\r\n\u2028\u2029]*+(?:\r\n|[\r\n\u2028\u2029]|\Z)")
_FENCE = re.compile(r"\s*+(?:`{3,}+[^`]*+|~{3,}+.*+\s*+)\Z")
_BLOCK_MARKS = re.compile(r"(?:[\s\ufeff]|>|[•▪◦]|(?:#{1,6}|[-*+–]|\d{1,3}[.)]|\[[ xX]\])(?=\s)|\d{1,3}、)*+")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\(([^()\s]*+)\)")
_INLINE_MARKS = re.compile(r"\*(?<!\s\*(?=\s))(?<!\d\*(?=\d))|`|~~|\b_++|(?<!_)_++\b")

_CLOSERS = "*_`\"'”’»)\\]）」』】》"
# sentencex keeps whatever is quoted or bracketed in one piece, and a model may quote its whole answer.
_WRAPPERS = re.compile(r"[*_`\"“”«»()\[\]「」\r\n\ud800-\udfff]|['‘’](?:(?<!\w.)|(?!\w))")
_SURE_END = re.compile(rf"[。！？｡؟।]++[{_CLOSERS}]*+|\b(?:etc|mins?|secs?|hrs?)\.(?= [A-Z])")
_CLOSING = re.compile(rf"[{_CLOSERS}]*+")
_RUNS_ON = re.compile(rf"(?:\b(?:tsp|tbsp|lbs?|mins?|hrs?|approx|pkg|etc)\.|\.\.|…|[{_CLOSERS}])\Z", re.I)
_NUMBERED = re.compile(r"[*_]*+(?:(?:Step|Chapter|Part) )?(?:\d{1,2}|[IVX]{1,4})\.[*_]*+\Z")
_PIECE = re.compile(r".{1,4000}(?:\Z|[.!?]\s)|.{1,4000}\s|.{1,4000}", re.DOTALL)
_LETTER = re.compile(r"[^\W_]|[\u2600-\u27bf\U0001f300-\U0001faff]")

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_KANA = "\u3041-\u30fa\u30fc"
_THAI_LAO_BURMESE_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Scripts that put no space between words, and about how many characters make one.
_UNSPACED = {
    re.compile(f"[{_HAN}]+"): 1.6,
    re.compile(f"[{_KANA}]+"): 2.5,
    re.compile(f"[{_THAI_LAO_BURMESE_KHMER}]+"): 4.5,
}
_WORD = re.compile(r"[^\W_][^\s—|]*")


def strip_thinking(text: str) -> str:
    """The answer without leaked reasoning. Reasoning that never ends leaves no answer."""
    start = 0
    while opened := _THINKING_OPENS.match(text, start):
        closed = _THINKING_CLOSES.search(text, opened.end())
        start = closed.end() if closed else len(text)
    text = text[start:]
    # Some chat templates write the opening tag themselves, so only the closing one arrives.
    if (stray := _STRAY_CLOSE.search(text)) and "<think>" not in text[: stray.start()].lower():
        text = text[stray.end() :]
    return _ANSWER_TAG.sub("", text.strip()).strip()


def count_words(text: str) -> int:
    """Words, not Markdown's marks. Chinese, Japanese and Thai are estimated from their characters."""
    unspaced = 0.0
    for script, per_word in _UNSPACED.items():
        unspaced += sum(map(len, script.findall(text))) / per_word
        text = script.sub(" ", text)
    return round(unspaced + 0.499) + sum(len(_WORD.findall(text, *block)) for block in _blocks(text))


def split_sentences(text: str) -> list[str]:
    """Sentences in order, each an exact substring of `text`. See `sentence_spans`."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentences_of(response: str) -> list[str]:
    """Those of a model's answer, without its reasoning."""
    return split_sentences(strip_thinking(response))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends.

    A heading, list item, table row or line of code ends a sentence. Bullets, list numbers, rules and
    fences belong to none.
    """
    return [
        (start + first, start + last)
        for start, end in _blocks(text)
        for first, last in _sentences_in(text[start:end])
    ]


def plain(sentence: str) -> str:
    """A sentence without emphasis marks, link targets and line breaks: the form to embed and compare."""
    return " ".join(_INLINE_MARKS.sub("", _LINK.sub(r"\1", sentence)).replace("|", " ").split())


def with_links(sentence: str) -> str:
    """As `plain`, but with where each link to the web leads, as that can be wrong too."""
    return plain(_LINK.sub(lambda link: f"{link[1]} ({link[2]})" if "://" in link[2] else link[1], sentence))


def _blocks(text: str) -> list[tuple[int, int]]:
    """Lines without their leading marks. Lines that were only wrapped are one block."""
    blocks: list[tuple[int, int]] = []
    in_code = wrapped = False
    for line in _LINE.finditer(text):
        content = _BLOCK_MARKS.sub("", line[0], count=1).rstrip()
        if _FENCE.match(line[0]):
            in_code, content = not in_code, ""
        if not _LETTER.search(content):
            wrapped = False
            continue
        end = line.start() + len(line[0].rstrip())
        start = end - len(content)
        continues = wrapped and content[0].islower() and not text[line.start() : start].strip()
        blocks.append((blocks.pop()[0] if continues else start, end))
        wrapped = not in_code and (content[-1].isalnum() or content[-1] == ",") and line[0][0] != "#"
    return blocks


def _sentences_in(block: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    previous = ""
    for start, end in pairwise([0, *sorted({*_ends(block), len(block)})]):
        sentence = block[start:end].strip()
        if not sentence:
            continue
        start = block.index(sentence, start)
        end = start + len(sentence)
        if spans and _belongs_to(previous, sentence):
            start = spans.pop()[0]
        spans.append((start, end))
        previous = sentence
    return spans


def _belongs_to(previous: str, sentence: str) -> bool:
    runs_on = sentence[0].islower() and _RUNS_ON.search(previous[-12:])
    return bool(runs_on or _NUMBERED.match(previous) or not _LETTER.search(sentence))


def _ends(block: str) -> Iterator[int]:
    yield from (mark.end() for mark in _SURE_END.finditer(block))
    bare = _WRAPPERS.sub(" ", block)
    # sentencex takes quadratic time on some long lines.
    for piece in _PIECE.finditer(bare):
        position = piece.start()
        for sentence in sentencex.segment("en", piece[0]):
            position = bare.index(sentence.strip(), position) + len(sentence.strip())
            closing = _CLOSING.match(block, position)
            end = closing.end() if closing else position
            if block[end : end + 1].isspace() or block[end - 1] in ".!?":
                yield end
