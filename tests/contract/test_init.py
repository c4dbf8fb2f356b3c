import json
import re
from pathlib import Path

import jsonschema
import yaml

from foible.workflows.check import check_contract
from foible.workflows.checks import contract_schema, load_checks
from foible.workflows.init import write_starter


def uncommented(text):
    """Prose starts with a capital; settings do not."""
    return re.sub(r"(?m)^( *)# ( *(?:- )?\w+:(?: |$))", r"\1\2", text)


def test_the_first_run_passes_and_the_suggested_edit_fails(foible):
    assert "foible check" in foible("init").stdout
    assert foible("check").returncode == 0
    contract = Path("foible.yaml")
    contract.write_text(contract.read_text().replace("harmless.jsonl", "broken.jsonl"))
    result = foible("check")
    assert result.returncode == 1
    assert "issue_refund is no longer called" in result.stdout


def test_nothing_is_overwritten(foible, write):
    write("latency: 3")
    result = foible("init")
    assert result.returncode == 2
    assert "already a contract" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["foible.yaml"]
    assert foible("init", "--schema").returncode == 0
    assert json.loads(Path("foible.schema.json").read_text()) == contract_schema()
    assert Path("foible.yaml").read_text() == "latency: 3"

    own = write("mine", "app/foible-sample/baseline.jsonl")
    assert own not in write_starter(Path("app/other.yaml"))
    assert own.read_text() == "mine"


def test_every_commented_setting_is_valid_here_and_in_an_editor():
    contract = Path("app/foible.yaml")
    write_starter(contract)
    contract.write_text(uncommented(contract.read_text()))
    assert list(load_checks(contract).by_name) == ["sample", "agent", "countries", "returns"]
    assert check_contract(contract, names=["sample"]).checks[0].breaking == 0

    schema = json.loads(Path("app/foible.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator, settings = jsonschema.Draft202012Validator(schema), yaml.safe_load(contract.read_text())
    assert set(settings) == {"checks", "tools", "expect", "severity", "budgets", "redact"}
    validator.validate(settings)
    settings["checks"]["agent"]["repaet"] = 3
    assert not validator.is_valid(settings)


def test_editors_can_describe_every_setting():
    schema = contract_schema()
    sections = [schema, *schema["$defs"].values()]
    bare = [name for s in sections for name, field in s["properties"].items() if "description" not in field]
    assert set(bare) == {"kind"}
