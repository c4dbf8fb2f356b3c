"""The prices that a user gives for models."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from foible.options.values import Value, number, once_each

if TYPE_CHECKING:
    from foible.ask.model import Pricing


def _pricing(value: Any) -> "Pricing":
    from foible.wire.prices import Price, parse_price

    if isinstance(value, Mapping):
        return {name: each if isinstance(each, Price) else Price(*each) for name, each in value.items()}
    items = [value] if isinstance(value, str) else list(value)
    if items and all(isinstance(item, str) and "=" in item for item in items):
        return once_each(map(parse_price, items))
    try:
        per_input, per_output = map(number("").read, items[0].split(",") if len(items) == 1 else items)
    except (ValueError, AttributeError):
        raise ValueError("expected two numbers of at least 0, such as 0.15,0.60") from None
    return per_input, per_output


PRICING = Value("[NAME=]IN,OUT", _pricing, repeats=True)
PRICE_HELP = "Dollars for a million input and output tokens, if foible lacks them."
