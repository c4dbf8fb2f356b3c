"""What each provider's word for the end of a reply means.

A trace keeps the provider's own word, so this one table serves the proxy, the client, tables and imports.
"""

from enum import Enum, auto
from functools import lru_cache

BROKE_OFF = "the provider broke off"


class Stop(Enum):
    FINISHED = auto()
    """The model ended its turn, with text or with tool calls. So does a word that is not listed."""
    TRUNCATED = auto()
    """The reply ran into a limit on its length."""
    BLOCKED = auto()
    """The model refused, or the provider's filter did. That is an answer."""
    MALFORMED = auto()
    """The model wrote something that the provider threw away. No client runs its calls."""
    PAUSED = auto()
    """The reply goes on in the next request."""
    FAILED = auto()
    """The provider broke off, which says nothing about the model."""


_WORDS = {
    Stop.TRUNCATED: """
        length model_length max_tokens max_output_tokens incomplete model_context_window_exceeded
        token_limit error_limit budget_exceeded too_many_tool_calls""",
    Stop.BLOCKED: """
        refusal content_filter content_filtered guardrail_intervened error_toxic sensitive
        safety recitation blocklist prohibited_content spii model_armor jailbreak escalation language
        image_safety image_recitation image_prohibited_content""",
    Stop.MALFORMED: """
        malformed_response malformed_function_call unexpected_tool_call
        malformed_model_output malformed_tool_use schema_enforcement_failed""",
    Stop.PAUSED: "pause_turn continuation requires_continuation compaction",
    Stop.FAILED: """
        error failed cancelled timeout server_timeout insufficient_system_resource network_error
        missing_thought_signature pup_limited_disabled""",
}
_MEANINGS = {word.replace("_", ""): stop for stop, words in _WORDS.items() for word in words.split()}


@lru_cache(maxsize=256)
def meaning_of(stop_reason: str | None) -> Stop:
    """In any spelling: `MAX_TOKENS`, `maxTokens`, `content-filter` or an enum's `FinishReason.SAFETY`."""
    word = (stop_reason or "").rpartition(".")[2].lower()
    return _MEANINGS.get(word.replace("_", "").replace("-", "").replace(" ", ""), Stop.FINISHED)
