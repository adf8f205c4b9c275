"""A checksum at the end of a picture, video or page, which shows that we wrote it and that nobody has changed it since.

A name in the metadata would not do: picture editors keep metadata. Each format holds the seal as a comment.
"""

import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_STAMP = b"ivi-tf crc32 "
_BLOCK = 2**20
# Versions up to 0.3.0 sealed nothing, but named themselves straight after a PNG's header.
_EARLIER_PNG = re.compile(rb"\x89PNG.{33}tEXtSoftware\0ivi-tf 0\.[123]\.", re.DOTALL)


def png_chunk(kind: bytes, content: bytes = b"") -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


# For each format: the bytes that must end a file, and how a comment is written before them.
_FORMATS: dict[str, tuple[bytes, Callable[[bytes], bytes]]] = {
    ".png": (png_chunk(b"IEND"), lambda text: png_chunk(b"tEXt", b"Seal\0" + text)),
    ".jpg": (b"\xff\xd9", lambda text: b"\xff\xfe" + struct.pack(">H", 2 + len(text)) + text),
    ".gif": (b";", lambda text: b"!\xfe" + bytes([len(text)]) + text + b"\0"),
    ".mp4": (b"", lambda text: struct.pack(">I", 8 + len(text)) + b"free" + text),
    ".html": (b"", lambda text: b"\n<!-- " + text + b" -->\n"),
}
_FORMATS[".jpeg"] = _FORMATS[".jpg"]


def _ending(suffix: str, checksum: int) -> bytes:
    trailer, comment = _FORMATS[suffix]
    return comment(b"%s%08x" % (_STAMP, checksum)) + trailer


def _checksum(file: BinaryIO, length: int) -> int:
    """Of the next `length` bytes."""
    checksum = 0
    for start in range(0, length, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, length - start)), checksum)
    return checksum


def sealed(content: bytes, suffix: str) -> bytes:
    body = content.removesuffix(_FORMATS[suffix][0])
    return body + _ending(suffix, zlib.crc32(body))


def seal(path: Path) -> None:
    """Seal a finished file, if its format can hold a seal."""
    if (suffix := path.suffix.lower()) in _FORMATS:
        with path.open("rb+") as file:
            checksum = _checksum(file, path.stat().st_size - len(_FORMATS[suffix][0]))
            file.write(_ending(suffix, checksum))


def is_sealed(path: Path) -> bool:
    if (suffix := path.suffix.lower()) not in _FORMATS:
        return False
    with path.open("rb") as file:
        head = file.read(4096)
        length = file.seek(max(0, path.stat().st_size - len(_ending(suffix, 0))))
        if _STAMP not in (ending := file.read()):
            return bool(_EARLIER_PNG.match(head)) and _STAMP not in head
        file.seek(0)
        return ending == _ending(suffix, _checksum(file, length))
