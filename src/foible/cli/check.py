"""foible check"""

import click

from foible.cli.flags import takes
from foible.cli.verdict import deliver, printed_form
from foible.settings.check import CheckSettings


@click.command("check")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@takes(CheckSettings)
@printed_form
def command(settings: CheckSettings, **form: bool) -> int:
    """Run the contract's checks, or the named ones.

    They make one report and one exit code. A check that cannot finish is never a pass.
    """
    from foible.workflows.check import check

    return deliver(check, settings, "check", **form)
