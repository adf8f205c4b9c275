"""The error that users can put right."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Bad input. The message names the file, the cause and the remedy; the command line prints it alone."""


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put a file's name before the errors of code that sees only its content."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{file}: {error}") from error


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest spelling and the choices."""
    spellings = {choice.lower(): choice for choice in known}
    if not spellings:
        return UserError(f"Unknown {what} '{name}': there are none to choose from.")
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(spellings.values())}.")
