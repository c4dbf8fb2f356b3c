"""foible replay"""

from pathlib import Path
from typing import Any

import click

from foible.cli.model_options import client_options
from foible.escaping import printable
from foible.phrases import command_line, counted, dollars
from foible.progress import progress_bar


@click.command("replay")
@click.argument("trace", type=click.Path(path_type=Path))
@click.option("--model", required=True, metavar="NAME", help="The new model, as its provider names it.")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="TRACE",
    help="Where the new model's replies go.",
)
@click.option("--target", metavar="URL", help="Send to this origin, such as another vendor's compatible API.")
@click.option(
    "--repeat",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    metavar="N",
    help="Replays of each recorded run.",
)
@click.option("--replace", metavar="NAME", help="Replay only the requests that name this model.")
@client_options
def command(trace: Path, **options: Any) -> int:
    """Send the requests in TRACE to another model.

    No agent is started and no tool runs: at each step the new model sees the recorded history.
    """
    from foible.workflows.replay import replay_trace

    with progress_bar("Replaying") as progress:
        summary = replay_trace(trace, progress=progress, **options)
    work = f"{counted(summary.calls, 'call')} to {options['model']} for {counted(summary.runs, 'run')}"
    cost = None if summary.cost_usd is None else dollars(summary.cost_usd)
    if options["dry_run"]:
        estimate = f", about {cost} at the recorded token counts" if cost else ""
        click.echo(printable(f"Would make {work}{estimate}. Nothing was sent."))
    else:
        compare = command_line("foible", "diff", str(trace), str(summary.path))
        spend = f" The replay cost {cost}." if cost else ""
        click.echo(printable(f"Made {work}.{spend}\nCompare:  {compare}"), err=True)
    return 0
