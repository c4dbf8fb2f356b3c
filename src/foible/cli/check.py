from pathlib import Path

import click

from foible.cli.verdict import Delivery, gives_verdict
from foible.progress import progress_bar
from foible.report import Report

config_option = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="The contract.  [default: foible.yaml]"
)


@click.command("check")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@config_option
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds whatever is random.")
@gives_verdict
def command(names: tuple[str, ...], config: Path | None, seed: int, delivery: Delivery) -> Report:
    """Run the contract's checks, or the named ones.

    They make one report and one exit code. A check that cannot finish is never a pass.
    """
    from foible.workflows.check import check_contract

    with progress_bar("check") as progress:
        return check_contract(
            config, names=names, evidence=delivery.html is not None, seed=seed, progress=progress
        )
