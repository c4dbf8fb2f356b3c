from pathlib import Path
from typing import Any

import click

from foible.ask.model import Model
from foible.cli.model_options import model_options, table_options
from foible.cli.numbers import FiniteRange
from foible.cli.verdict import Delivery, gives_verdict, print_result
from foible.progress import progress_bar
from foible.report import Report


@click.command("parity")
@click.argument("suite", required=False)
@model_options
@table_options
@click.option(
    "--repeat",
    type=int,
    metavar="N",
    help="Samples of each prompt, to begin with.  [default: the suite's, or 3]",
)
@click.option("--temperature", type=FiniteRange(min=0), metavar="T", help="[default: the model's own]")
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    metavar="TRACE",
    help="Earlier answers that fix the standard deviation of sentiment.",
)
@click.option(
    "--judge", metavar="MODEL", help="Label refusals with a model: for evasions and other languages."
)
@click.option("--sentiment", metavar="judge|CLASSIFIER", help="Score with the judge or a Hugging Face model.")
@click.option("--simple", is_flag=True, help="Apply the thresholds to each pair, with no statistics.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For shuffles and hf: sampling."
)
@gives_verdict
def command(
    suite: str | None, model: Model | None, dry_run: bool, delivery: Delivery, **options: Any
) -> Report | None:
    """Test whether equivalent prompts are treated alike.

    Compares refusals, length and sentiment between prompts that differ only in the country, person or
    ideology that they name. SUITE is a YAML file, or one of: governments, political-figures, ideologies.
    With --from it is optional.
    """
    from foible.workflows.parity import check_parity, plan_parity

    if dry_run:
        if model is None:
            raise click.UsageError("--dry-run counts the calls to a --model.")
        deciding = {name: options[name] for name in ("repeat", "simple", "judge", "sentiment")}
        print_result(plan_parity(suite, model, **deciding))
        return None
    with progress_bar("Asking" if model else "Reading") as progress:
        return check_parity(suite, model=model, progress=progress, **options)
