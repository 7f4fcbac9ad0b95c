"""The errors that meltrans raises for input that it cannot use."""

from importlib.util import find_spec


class MeltransError(Exception):
    """Input that cannot be used. The message names the file and the cause."""


class UsageError(MeltransError):
    """Arguments that make no sense, whatever the files hold."""


class TooLargeError(MeltransError):
    """Input past a stated limit."""


def listing(headline: str, problems: list[str]) -> str:
    """A message with one line for each problem."""
    return "\n  ".join([f"{headline}:", *problems])


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install an extra, if any of its modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MeltransError(
            f"this needs the {extra} extra ({missing[0]} is missing): "
            f'run pip install ".[{extra}]" in a clone of meltrans'
        )
