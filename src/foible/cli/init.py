from pathlib import Path

import click

from foible.cli.flags import config_option
from foible.contract.find import CONTRACT_NAMES, find_contract
from foible.escaping import printable
from foible.phrases import command_line


@click.command("init")
@config_option
@click.option("--schema", "schema_only", is_flag=True, help="Write only the schema, as after an upgrade.")
def command(config: Path | None, schema_only: bool) -> int:
    """Write a commented contract that runs as it is.

    Beside it go a JSON Schema for editors and some sample recordings. No contract is ever overwritten.
    """
    from foible.workflows.init import write_schema, write_starter

    contract = find_contract(config) or Path(CONTRACT_NAMES[0])
    written = [write_schema(contract)] if schema_only else write_starter(contract)
    lines = [f"Wrote {path}" for path in written]
    if not schema_only:
        option = ("--config", str(config)) if config else ()
        check, accept = (command_line("foible", name, *option) for name in ("check", "accept"))
        lines += [
            "",
            f"1. Run the sample, which needs no key:  {check}",
            f"2. See a failure: in {contract}, change harmless.jsonl to broken.jsonl, and check again.",
            f"3. Uncomment `agent` and give it your command. Check, then make its baseline:  {accept}",
        ]
    click.echo(printable("\n".join(lines)))
    return 0
