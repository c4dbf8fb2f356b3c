"""LangSmith runs: whole, nested in `child_runs`, or as the post and patch halves that its SDK sends."""

import re

from foible.importers.span import Kind, Span
from foible.importers.usage import tokens_in
from foible.importers.values import Fields, dollars, first, mapping, text, timestamp

FORMAT = "langsmith"
ENVELOPES = ("runs", "post", "patch", "traces")

_KINDS: dict[str, Kind] = {"llm": "llm", "chat_model": "llm", "tool": "tool"}
_ORDER_STEP = re.compile(r"(\d{8}T\d{6})(\d*)Z(.+)")


def read(row: Fields) -> Span | None:
    place = _place(text(row, "dottedorder") or "")
    # A patch that was sent to the run's own URL does not repeat the id.
    run_id, run_type = text(row, "id", "runid") or place.id, text(row, "runtype")
    is_patch = "endtime" in row and ("outputs" in row or "error" in row) and "attributes" not in row
    if not run_id or not (run_type or "dottedorder" in row or is_patch):
        return None
    extra = mapping(row.get("extra"))
    metadata = mapping(extra.get("metadata") or first(row, "metadata", "custommetadata"))
    settings = mapping(extra.get("invocation_params"))
    span = Span(
        id=run_id,
        trace=text(row, "traceid"),
        parent=text(row, "parentrunid"),
        name=text(row, "name"),
        kind=_KINDS.get(run_type.lower(), "step") if run_type else None,
        start=timestamp(row.get("starttime")),
        end=timestamp(row.get("endtime")),
        error=_error(row),
        input=row.get("inputs") if row.get("inputs") or run_type == "tool" else None,
        output=row.get("outputs") or None,
        model=text(metadata, "ls_model_name") or text(settings, "model", "model_name", "model_id"),
        cost=dollars(first(row, "totalcost") or mapping(row.get("costs")).get("total_cost")),
        call_id=text(extra, "tool_call_id"),
    )
    for usage in (row, row.get("tokenusage"), metadata.get("usage_metadata")):
        span.fill(tokens_in(usage))
    return span.fill(place)


def _error(row: Fields) -> str | None:
    return text(row, "error") or ("error" if row.get("error") or text(row, "status") == "error" else None)


def _place(dotted_order: str) -> Span:
    """A dotted order gives the start and id of each run from the root down to this one."""
    steps = [step for part in dotted_order.split(".") if (step := _ORDER_STEP.fullmatch(part))]
    if not steps:
        return Span()
    return Span(
        id=steps[-1][3],
        trace=steps[0][3],
        parent=steps[-2][3] if len(steps) > 1 else None,
        start=timestamp(f"{steps[-1][1]}.{steps[-1][2] or 0}"),
    )
