from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from foible.cli.numbers import FiniteRange
from foible.cli.verdict import Delivery, gives_verdict
from foible.contract.find import find_contract
from foible.report import Report
from foible.rules import Rules

_RATIO = FiniteRange(min=0, min_open=True)
_OPTIONS = [
    click.option(
        "--latency", type=_RATIO, metavar="RATIO", help="Report latency above this ratio.  [default: 1.5]"
    ),
    click.option(
        "--cost", type=_RATIO, metavar="RATIO", help="Report cost above this ratio.  [default: 1.25]"
    ),
    click.option("--no-outputs", is_flag=True, help="Do not compare the replies."),
    click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The contract whose rules apply.  [default: foible.yaml, if there is one]",
    ),
    # The tests here are exact, so nothing is random; scripts may still pass one seed to every command.
    click.option("--seed", type=int, expose_value=False, hidden=True),
]


def comparison_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def with_flags(rules: Rules, latency: float | None, cost: float | None, no_outputs: bool) -> Rules:
    return structs.replace(
        rules,
        latency=latency or rules.latency,
        cost=cost or rules.cost,
        outputs=rules.outputs and not no_outputs,
    )


@click.command("diff")
@click.argument("before")
@click.argument("after")
@comparison_options
@gives_verdict
def command(
    before: str,
    after: str,
    latency: float | None,
    cost: float | None,
    no_outputs: bool,
    config: Path | None,
    delivery: Delivery,
) -> Report:
    """Report what changed between two traces.

    BEFORE and AFTER are each a trace, or a folder of traces.
    """
    from foible.workflows.diff import diff_traces

    rules = Rules()
    if find_contract(config):
        from foible.contract.load import load_contract

        rules = load_contract(config).rules()
    rules = with_flags(rules, latency, cost, no_outputs)
    return diff_traces(before, after, rules=rules, evidence=delivery.html is not None)
