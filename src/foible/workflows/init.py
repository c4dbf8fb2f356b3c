"""Write a first contract, and the schema that gives editors completion in it."""

import json
from pathlib import Path

from foible.contract.starter import SCHEMA_NAME, sample_traces, starter_contract
from foible.errors import FoibleError
from foible.files import write_atomically
from foible.workflows.checks import contract_schema


def write_starter(contract: Path) -> list[Path]:
    """The files that were written. Any that are already there are left alone."""
    if contract.exists():
        raise FoibleError(
            "there is already a contract here, and it is left as it is.",
            "Run it with foible check. To write only the schema for editors: foible init --schema",
            file=contract,
        )
    contents = {contract.name: starter_contract(), SCHEMA_NAME: _schema(), **sample_traces()}
    new = {path: data for name, data in contents.items() if not (path := contract.parent / name).exists()}
    write_atomically(new)
    return list(new)


def write_schema(contract: Path) -> Path:
    path = contract.with_name(SCHEMA_NAME)
    write_atomically({path: _schema()})
    return path


def _schema() -> bytes:
    return (json.dumps(contract_schema(), indent=2) + "\n").encode()
