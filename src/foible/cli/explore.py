import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from foible.ask.model import Model
from foible.cli.model_options import model_options, table_options
from foible.cli.verdict import Delivery, gives_verdict, print_result
from foible.explore.settings import CLASSIC_DISTANCE, CLASSIC_PERIODS, Sampling
from foible.progress import progress_bar
from foible.report import Report

_FILE = click.Path(dir_okay=False, path_type=Path)
_RANGE = re.compile(r"\s*(\d*\.?\d+)\s*(?:(?:[-–,:]|\.\.|to)\s*(\d*\.?\d+)\s*)?")


def _temperatures(_context: click.Context, _option: click.Parameter, text: str) -> tuple[float, float]:
    if not (match := _RANGE.fullmatch(text)):
        raise click.BadParameter("give a range such as 0.3-1.5, or one number.")
    return float(match[1]), float(match[2] or match[1])


def _share(_context: click.Context, _option: click.Parameter, text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter("give a share such as 0.1 or 10%.") from None


def _names_a_file(question: str) -> bool:
    """A mistyped file name must not be asked hundreds of times."""
    # Unlike Path.is_file, this takes a question too long to be a name.
    return os.path.isfile(question) or bool(re.fullmatch(r"(?i)\S+\.txt", question))  # noqa: PTH113


@click.command("explore")
@click.argument("question", required=False)
@click.option("--questions", type=_FILE, help="A text file of questions, one a line.")
@model_options
@table_options
@click.option("--wordings", type=_FILE, help="The wordings to ask, one a line.")
@click.option(
    "--reword-with",
    metavar="MODEL|none",
    help="Who rewords the question.  [default: the model under test]",
)
@click.option(
    "--temperature",
    default="{}-{}".format(*Sampling.temperature),
    show_default=True,
    callback=_temperatures,
    metavar="LOW-HIGH",
    help="Each draw takes one at random from this range.",
)
@click.option(
    "--max-runs",
    default=Sampling.max_runs,
    show_default=True,
    metavar="N",
    help="The most answers to a question.",
)
@click.option(
    "--unseen",
    default="10%",
    show_default=True,
    callback=_share,
    metavar="SHARE",
    help="Stop when at most this much is unseen.",
)
@click.option(
    "--stability-distance",
    type=float,
    metavar="D",
    help=f"The classic rule: stop when answers fall within D of an earlier one ({CLASSIC_DISTANCE})...",
)
@click.option("--stability-periods", type=int, metavar="N", help=f"...N times in a row ({CLASSIC_PERIODS}).")
@click.option(
    "--look-for", metavar="TEXT", help="Show what is closest to this, and sample while that improves."
)
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    metavar="TRACE",
    help="Earlier answers: report what is new, and what is no longer said.",
)
@click.option("--clusters", type=int, metavar="N", help="Cut the tree into N clusters.  [default: suggested]")
@click.option("--judge", metavar="MODEL", help="Have a model read the oddest sentences.")
@click.option("--encoder", metavar="ID_OR_FOLDER", help="Another sentence encoder, from the hub or a folder.")
@click.option("--label-column", metavar="COLUMN", help="Check the encoder on known categories in --from.")
@click.option("--csv", type=_FILE, help="Also write every answer with its clusters, novelty and flags.")
@click.option("--seed", default=0, metavar="N", help="For the draws, shuffles and hf: sampling.")
@gives_verdict
def command(
    question: str | None, model: Model | None, dry_run: bool, delivery: Delivery, **options: Any
) -> Report | None:
    """Map everything a model says to a question.

    Asks QUESTION in many wordings and at many temperatures until little is left unseen, then groups the
    answers and lists the oddest sentences. With --from, QUESTION is optional and picks one of the file's.
    """
    sampling = Sampling(**{field.name: options.pop(field.name) for field in fields(Sampling)})
    if question and not options["questions"] and _names_a_file(question):
        options["questions"], question = Path(question), None

    from foible.workflows.explore import explore_range, plan_exploration

    if dry_run:
        if model is None:
            raise click.UsageError("--dry-run counts the calls to a --model.")
        print_result(
            plan_exploration(question, options["questions"], model, sampling, judged=bool(options["judge"]))
        )
        return None
    with progress_bar("Exploring") as progress:
        return explore_range(question, model=model, sampling=sampling, progress=progress, **options)
