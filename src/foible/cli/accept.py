import sys
from pathlib import Path

import click

from foible.cli.flags import config_option
from foible.escaping import printable
from foible.phrases import counted


@click.command("accept")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@config_option
@click.option("--yes", "-y", is_flag=True, help="At a terminal, do not ask first.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--rewrite", is_flag=True, help="Also replace the runs of scenarios whose outcome is the same.")
def command(names: tuple[str, ...], config: Path | None, yes: bool, dry_run: bool, rewrite: bool) -> int:
    """Make the last run of foible check the baseline.

    Each NAME is a check, a scenario, or CHECK/SCENARIO. It shows what changes first, and never runs in CI.
    """
    from foible.files import write_atomically
    from foible.workflows.accept import plan_accept

    updates = plan_accept(config, names, rewrite=rewrite)
    for name, update in updates.items():
        click.echo(f"{printable(name)}: {update.describe()}")
    needed = {update.path: update.content for update in updates.values() if update.is_needed}
    if not needed:
        return 0
    baselines = counted(len(needed), "baseline")
    asks = not yes and sys.stdin.isatty()
    if dry_run or (asks and not click.confirm(f"\nWrite {baselines}?", err=True)):
        click.echo("\nNothing was written.")
        return 0
    write_atomically(needed)
    click.echo(f"\nWrote {baselines}. Commit {'it' if len(needed) == 1 else 'them'} with your change.")
    return 0
