from pathlib import Path

import click

from foible.cli.verdict import print_result
from foible.escaping import printable
from foible.phrases import counted
from foible.progress import progress_bar


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="TRACE",
    help="The trace to write.  [default: NAME.whatbroke.jsonl beside FILE]",
)
@click.option(
    "--format",
    type=str.lower,
    metavar="otel|langfuse|langsmith",
    help="Refuse any other format.  [default: detected]",
)
@click.option("--run", metavar="LABEL", help="A label for this recording, such as baseline.")
@click.option(
    "--redact",
    multiple=True,
    metavar="FIELD|PATTERN",
    help="Keep a field, or what a regular expression matches, out of the trace. Repeatable.",
)
def command(
    file: Path, out: Path | None, format: str | None, run: str | None, redact: tuple[str, ...]
) -> None:
    """Turn a Langfuse, LangSmith or OpenTelemetry export into a trace.

    FILE is JSON, JSON Lines or CSV, plain or gzipped, or a folder of such files.
    """
    from foible.workflows.import_export import import_trace

    with progress_bar(f"Importing {file.name}") as progress:
        summary = import_trace(file, out, format=format, run=run, redact=redact, progress=progress)
    counts = ((summary.runs, "run"), (summary.llm_calls, "llm call"), (summary.tool_calls, "tool call"))
    totals = ", ".join(counted(*count) for count in counts)
    print_result(printable(f"imported {totals} from {summary.format} to {summary.path}"))
