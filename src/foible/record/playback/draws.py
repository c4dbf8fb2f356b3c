"""Decide whether a word could have come from whatever made the samples of a value that varies."""

import re
from collections.abc import Collection, Iterator
from os.path import commonprefix

from foible.record.playback.forms import JOINT, NUMBER, SHORTEST_BASE64
from foible.trace.tags import is_tag

_NO_VALUE = re.compile(r"(?:.*[-_])?(?:None|null|nil|undefined|NaN|nan)|0{8}[0-]*|")
_ZERO = re.compile(r"-?0(?:\.0+)?")
_PREFIX = re.compile(r"(?:[A-Za-z]{2,}[-_])+")
_SIGN = re.compile(r"[-_+/.]")
_FAR = 50
"""Times the largest sample of a number."""
_NEAR_ZERO = 10
"""In units of a number's last digit."""
_UNLIKELY = 1e-4
_ALPHABETS = {
    re.compile(r"\d*"): 10,
    re.compile(r"[\da-f]*|[\dA-F]*"): 16,
    re.compile(r"[a-z]*|[A-Z]*"): 26,
    re.compile(r"[\da-z]*|[\dA-Z]*"): 36,
    re.compile(r"[\da-zA-Z]*"): 62,
    re.compile(r".*"): 1000,
}


def could_be_drawn(word: str, samples: list[str], waits: Collection[str]) -> bool:
    """It must keep the shape and the range that all the samples have.

    `waits` are the numbers that timed the model. They may fall to nothing, as a played reply comes at once.
    """
    if is_tag(word) or any(map(is_tag, samples)):
        return not _NO_VALUE.fullmatch(word) and is_tag(word) in map(is_tag, samples)
    if _NO_VALUE.fullmatch(word):
        return any(map(_NO_VALUE.fullmatch, samples))
    if all(map(NUMBER.fullmatch, [word, *samples])):
        return _is_in_range(word, samples, may_vanish=all(each in waits for each in samples))
    # Where a sample had no value, it shows nothing of the shape of one.
    samples = [each for each in samples if not _NO_VALUE.fullmatch(each)]
    return not samples or (all(_has_shape(word, samples)) and _has_alphabet(word, samples))


def _is_in_range(word: str, samples: list[str], *, may_vanish: bool) -> bool:
    """There is no lower bound but zero: of random numbers, one in 150 is under a fiftieth of two others."""
    sizes = [abs(float(each)) for each in samples]
    if _ZERO.fullmatch(word):
        step = 0.1 ** max(len(each.partition(".")[2]) for each in samples)
        return may_vanish or min(sizes) <= (_NEAR_ZERO - 0.5) * step
    keeps_sign = word[0] != "-" or any(each[0] == "-" for each in samples)
    return keeps_sign and abs(float(word)) <= _FAR * max(1, *sizes)


def _has_shape(word: str, samples: list[str]) -> Iterator[bool]:
    lengths, letters = set(map(len, samples)), "".join(samples)
    # Base64 keeps its length, wherever its signs fall.
    keeps_length, has_both_cases = lengths == {len(word)}, letters not in (letters.lower(), letters.upper())
    joints = {tuple(JOINT.findall(each)) for each in samples}
    keeps_joints = len(joints) > 1 or tuple(JOINT.findall(word)) in joints
    yield keeps_joints or (keeps_length and len(word) >= SHORTEST_BASE64)
    yield set(word) & set("-_") <= set(letters) or (keeps_length and has_both_cases)
    if samples[1:] and (prefix := _PREFIX.match(commonprefix(samples))):  # noqa: RUF071
        yield word.startswith(prefix[0])
    if all(re.search(r"\d", each) for each in samples):
        # Only a counter's digits grow or shrink much.
        is_counter = re.sub(r"\d+", "0", word) in (re.sub(r"\d+", "0", each) for each in samples)
        yield is_counter or min(lengths) / 2 <= len(word) <= max(lengths) * 2
    if word.isalpha() and re.search(r"\d", letters) and not any(map(str.isalpha, samples)):
        # An id can be all letters by chance, but then it has the length and the alphabet of the others.
        yield len(word) in lengths and (_size_of(letters) > 16 or _size_of(word) == 16)


def _has_alphabet(word: str, samples: list[str]) -> bool:
    """It may have a kind of character that the samples lack only if they could lack it by chance."""
    words = [word, *samples]
    if len({tuple(_SIGN.findall(each)) for each in words}) == 1:
        columns = list(zip(*map(_SIGN.split, words), strict=True))
    else:
        columns = [tuple(_SIGN.sub("", each) for each in words)]
    for new, *old in columns:
        head = len(commonprefix(old)) if old[1:] else 0  # noqa: RUF071
        tail = len(commonprefix([each[head:][::-1] for each in old])) if old[1:] else 0  # noqa: RUF071
        drawn = sum(len(each) - head - tail for each in old)
        if (_size_of("".join(old)) / _size_of("".join(old) + new)) ** drawn < _UNLIKELY:
            return False
    return True


def _size_of(letters: str) -> int:
    return next(size for alphabet, size in _ALPHABETS.items() if alphabet.fullmatch(letters))
