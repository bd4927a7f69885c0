"""A file's format, by its first bytes. Its name may say anything, and an upload has none."""

from __future__ import annotations

import re
from typing import Literal

from tabserve.tables.readers.source import Source

Format = Literal["text", "xlsx", "xls", "Parquet", "SAS", "SAS transport", "SPSS", "Stata", "frame"]

_SIGNATURES: dict[Format, bytes] = {
    "Parquet": rb"PAR1.*\x00",  # a text file may begin with a column named PAR1, but holds no NUL
    "xlsx": rb"PK\x03\x04",
    # Before Excel 5, a file is a bare stream. Its first record has a length, a version, and the kind of stream.
    "xls": rb"\xd0\xcf\x11\xe0|\x09[\x00\x02\x04\x08][\x04-\x14]\x00..(\x05\x00|\x10\x00|\x00\x01)",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]@\(#\)",
    "Stata": rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01",  # before Stata 13: the release, the byte order, and 1
}


def format_of(source: Source) -> Format:
    if source.folder:
        return "Parquet"
    with source.open() as file:
        start = file.read(1000)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    return "text"
