"""The parts of an xlsx file, in its usual form or in Strict OOXML, which differs in its namespaces."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, iterparse, parse

from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from tabserve.tables.readers.workbook.number_formats import Meaning, meaning_of

TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x((?![dD][89a-fA-F])[0-9A-Fa-f]{4})_")


@dataclass(frozen=True)
class SheetEntry:
    title: str
    path: str
    is_visible: bool


class Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        path = next(target for kind, target in self._relations("").values() if kind == "officeDocument")
        root, relations = self._root(path), self._relations(path)
        self.sheets = []
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            relation = next(value for name, value in sheet.items() if name.endswith("}id"))
            kind, target = relations[relation]
            if kind == "worksheet":
                self.sheets.append(
                    SheetEntry(sheet.get("name", ""), target, sheet.get("state", "visible") == "visible")
                )

        parts = dict(relations.values())
        is_1904 = any(settings.get("date1904") in TRUE for settings in root.iterfind("{*}workbookPr"))
        self.meanings = self._meanings(parts["styles"], is_1904) if "styles" in parts else {}
        """By a cell's style, what its number means."""
        self.strings: list[str] = []
        if "sharedStrings" in parts:
            self.strings = list(map(rich_text, self.elements(parts["sharedStrings"], "si")))

    def elements(self, path: str, name: str) -> Iterator[Element]:
        """Each element of that name in turn, without keeping the earlier ones."""
        ending = "}" + name
        with self.archive.open(path) as file:
            for _, element in iterparse(file):
                if element.tag.endswith(ending):
                    yield element
                    element.clear()

    def _root(self, path: str) -> Element:
        with self.archive.open(path) as file:
            return parse(file).getroot()

    def _relations(self, path: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and path of each part that this one refers to."""
        folder, name = posixpath.split(path)
        relations = {}
        for relation in self._root(posixpath.join(folder, "_rels", f"{name}.rels")):
            kind = relation.get("Type", "").rpartition("/")[2]
            target = posixpath.normpath(posixpath.join("/", folder, relation.get("Target", "")))
            relations[relation.get("Id", "")] = kind, target.lstrip("/")
        return relations

    def _meanings(self, path: str, is_1904: bool) -> dict[str, Meaning]:
        root = self._root(path)
        defined = {}
        for entry in root.iterfind("{*}numFmts/{*}numFmt"):
            defined[int(entry.get("numFmtId", 0))] = entry.get("formatCode", "")[:255]
        epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        meanings = {}
        for position, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            if meaning := meaning_of(int(style.get("numFmtId", 0)), defined, epoch):
                meanings[str(position)] = meaning
        return meanings


def rich_text(element: Element) -> str:
    """The text of all its runs, without the phonetic guides."""
    pieces = []
    for child in element:
        if child.tag.endswith("}t"):
            pieces.append(child.text or "")
        elif child.tag.endswith("}r"):
            pieces.append(child.findtext("{*}t", ""))
    return unescaped("".join(pieces))


def unescaped(text: str) -> str:
    """XML cannot hold control characters, so a carriage return is stored as _x000D_."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
