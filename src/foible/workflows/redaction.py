"""The rules of redaction for a job that writes a trace and compares nothing."""

from foible.settings.imports import RedactSettings


def rules_of_redaction(settings: RedactSettings) -> tuple[str, ...]:
    """The contract's, if there is one, and the job's own."""
    if not settings.config:
        return tuple(settings.redact)
    from foible.contract.load import load_contract

    return (*load_contract(settings.config).redact, *settings.redact)
