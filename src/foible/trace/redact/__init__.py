"""The one door between what foible sees and what it writes.

`credentials` finds keys by their shape, `secrets` hides those whose values are known, and a `Redactor` adds
the fields and patterns that a user chooses.
"""

from foible.trace.redact.credentials import (
    HIDDEN,
    is_credential,
    scrub,
    scrub_content,
    scrub_setup,
    take_credentials,
)
from foible.trace.redact.rules import Redactor
from foible.trace.redact.secrets import Secrets, logins_in, remember_secrets

__all__ = [
    "HIDDEN",
    "Redactor",
    "Secrets",
    "is_credential",
    "logins_in",
    "remember_secrets",
    "scrub",
    "scrub_content",
    "scrub_setup",
    "take_credentials",
]
