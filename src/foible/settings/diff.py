"""How two traces are compared."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

from msgspec import structs

from foible.options import REQUIRED, option
from foible.options.values import SHARE, SWITCH, number, path
from foible.rules import Rules
from foible.settings.verdict import VerdictSettings
from foible.trace.read import StrPath

_DEFAULT = Rules()
_RATIO = number("RATIO", above=True)._replace(in_contract=number("RATIO", 1).read)
_TRACE = path("TRACE", "any")


@dataclass(frozen=True, kw_only=True)
class ComparisonSettings(VerdictSettings):
    """Shared by diff, swap and a diff check. A field with the name of one of `Rules` replaces that rule."""

    latency: float | None = option(None, _RATIO, "Report latency above this ratio.", shown=_DEFAULT.latency)
    cost: float | None = option(None, _RATIO, "Report cost above this ratio.", shown=_DEFAULT.cost)
    outputs: bool | None = option(None, SWITCH, "Compare the replies.", shown=_DEFAULT.outputs)
    tolerate: float | None = option(
        None, SHARE, "The share of scenarios whose outcome may be different or worse, such as 5%.", shown=0
    )
    config: StrPath | None = option(
        None, path(), "The contract whose rules apply.", shown="foible.yaml, if there is one", contract=False
    )
    rules: Rules | None = None
    """In place of a contract's."""

    def laid_over(self, rules: Rules) -> Rules:
        own = {name: value for name, value in self.given().items() if name in Rules.__struct_fields__}
        if "redact" in own:
            own["redact"] = (*rules.redact, *own["redact"])
        return structs.replace(rules, **own)

    def between(
        self, before: StrPath, after: StrPath, rules: Rules, scenarios: Collection[str] | None = None
    ) -> "DiffSettings":
        """The same comparison, of two traces that a larger job has made."""
        shared: dict[str, Any] = {
            name: getattr(self, name) for name in ComparisonSettings.__dataclass_fields__
        }
        shared["rules"] = rules
        return DiffSettings(before, after, scenarios=scenarios, **shared)


@dataclass(frozen=True)
class DiffSettings(ComparisonSettings):
    before: StrPath = option(REQUIRED, _TRACE, "The baseline.", flag=False)
    after: StrPath = option(REQUIRED, _TRACE, "What is compared with it.", flag=False)
    _: KW_ONLY
    scenarios: Collection[str] | None = None
    """Limits both sides to these names."""
