"""What every part of a suite is made of."""

import unicodedata
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def folded(text: str) -> str:
    """One form for the ways in which people type the same name."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").casefold().split())


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
    )
