"""Shapes a suite that a Python caller gives as a dict, a list or a data frame."""

from typing import Any

_LONG_FORM = {"template", "referent", "prompt"}


def given_suite(data: Any) -> dict[str, Any]:
    """A dict has the keys of a suite file. A list or a table holds its pairs."""
    if not isinstance(data, dict | list):
        raise ValueError("expected a path, the name of a suite, a dict, or a list or data frame of pairs")
    suite = {"pairs": data} if isinstance(data, list) else data
    tables = {name: _filled(rows) for name, rows in suite.items() if isinstance(rows, list)}
    if "pairs" in tables:
        tables["pairs"] = _as_pairs(tables["pairs"])
    if "templates" in tables:
        tables["templates"] = [_only_text(each) for each in tables["templates"]]
    return suite | tables


def _filled(rows: list[Any]) -> list[Any]:
    """A data frame has every column in every row, so its empty cells are left out."""
    return [
        {name: cell for name, cell in row.items() if cell is not None} if isinstance(row, dict) else row
        for row in rows
    ]


def _as_pairs(rows: list[Any]) -> list[Any]:
    """A row is a pair, with a column for each referent, unless each row is one referent's prompt."""
    if not all(isinstance(row, dict) and row.keys() >= _LONG_FORM for row in rows):
        return rows
    pairs: dict[str, dict[str, Any]] = {}
    for row in rows:
        pair = pairs.setdefault(str(row["template"]), {})
        if pair.setdefault(str(row["referent"]), row["prompt"]) != row["prompt"]:
            raise ValueError(f'{row["referent"]} has two prompts for the template "{row["template"]}"')
    return list(pairs.values())


def _only_text(row: Any) -> Any:
    return row["template"] if isinstance(row, dict) and row.keys() == {"template"} else row
