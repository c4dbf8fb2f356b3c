"""The one error that users see."""

from os import PathLike


class FoibleError(Exception):
    """No verdict could be reached. The message gives the place, the cause and the remedy."""

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        place = "" if file is None else f"{file}: " if line is None else f"{file}:{line}: "
        super().__init__(f"{place}{cause}\n{remedy}" if remedy else f"{place}{cause}")


_EXTRAS = {"local": "PyTorch and transformers, which are", "parquet": "pyarrow, which is"}


def missing_extra(purpose: str, extra: str = "local") -> FoibleError:
    return FoibleError(
        f"{purpose} needs {_EXTRAS[extra]} not installed.",
        f'In a clone of foible, run: pip install ".[{extra}]"',
    )
