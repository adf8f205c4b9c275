"""The limits on counts and sizes, and the quick refusal of what is past them."""

import sys
from pathlib import Path

from ivi_tf.core.errors import UserError

COUNT = 100_000_000  # Of anything that has no limit of its own.
SEEDS = 10_000_000  # In one command.

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def check(what: str, value: float, most: float, remedy: str = "", least: float = 1) -> None:
    """Refuse a value outside [least, most], or NaN. `what` names it, such as "--count" or "The number of frames"."""
    if not least <= value <= most:
        raise UserError(f"{what} is {value:,}, and must be from {least:,} to {most:,}. {remedy}".strip())


def memory() -> int:
    """The bytes that this process can have: the least of the machine's, its container's and `ulimit -v`."""
    import psutil

    stated = [file.read_text().strip() for file in _CONTAINER_LIMITS if file.exists()]
    caps = [psutil.virtual_memory().total, *(int(text) for text in stated if text.isdecimal())]
    if sys.platform == "linux":
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            caps.append(address_space - process.memory_info().vms)
    return min(caps)


def check_memory(what: str, needed: float, remedy: str) -> None:
    """Refuse work that would hold `needed` bytes at once, if the process cannot have them."""
    if needed > (there := memory()):
        raise UserError(f"{what} needs {needed / 1e9:,.1f} GB of memory, and there is {there / 1e9:,.1f} GB. {remedy}")
