"""Reads token counts, as providers and frameworks report them."""

from typing import Any

from foible.importers.span import Span
from foible.importers.values import Fields, count, folded, mapping


def tokens_in(usage: Any) -> Span:
    """Input includes cached tokens, and output includes reasoning."""
    fields = folded(mapping(usage))
    if not fields:
        return Span()
    read = count(fields, "inputtokens", "prompttokens", "prompttokencount")
    written = count(fields, "outputtokens", "completiontokens", "candidatestokencount")
    if read is not None and "inputtokens" in fields:
        # Anthropic counts the cache apart, and Gemini its thinking.
        read += (count(fields, "cachereadinputtokens") or 0) + (
            count(fields, "cachecreationinputtokens") or 0
        )
    if written is not None:
        written += count(fields, "thoughtstokencount") or 0
    return tokens(read, written)


def cached_tokens(usage: Fields) -> Span:
    """For a tracer whose input should include the cache. Where it is the smaller, it plainly does not."""
    read = count(usage, "input_tokens", "prompt_tokens")
    cached = sum(
        count(usage, f"cache_{use}.input_tokens", f"cache_{use}_input_tokens") or 0
        for use in ("read", "creation", "write")
    )
    if read is not None and cached > read:
        read += cached
    return tokens(read, count(usage, "output_tokens", "completion_tokens"))


def tokens(read: int | None, written: int | None) -> Span:
    """No call reads nothing and writes nothing: that is how exports say that they don't know."""
    return Span(tokens_in=read or None, tokens_out=written) if read or written else Span()


def bucketed_tokens(usage: Any) -> Span:
    """Langfuse splits each side into buckets that add up: `input`, `input_cached_tokens` and so on."""
    buckets = mapping(usage)
    read, written = count(buckets, "input"), count(buckets, "output")
    if read is None and written is None:
        return tokens_in(buckets)
    # Older SDKs list parts of a side beside the whole of it, which the total gives away.
    if count(buckets, "total") != (read or 0) + (written or 0):
        read, written = (
            None if whole is None else sum(count(buckets, key) or 0 for key in buckets if side in key)
            for side, whole in (("input", read), ("output", written))
        )
    return tokens(read, written)
