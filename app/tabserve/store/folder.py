"""The models folder: immutable numbered versions, and the `current` file that names the live one."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from pydantic import ValidationError

from tabserve.common import atomic
from tabserve.common.errors import BundleError, NotFound, TabserveError, listing, shorten
from tabserve.common.names import did_you_mean
from tabserve.store import bundle, policies
from tabserve.store.canary import Canary
from tabserve.store.compatibility import obstacles
from tabserve.store.history import Event, extend_journal, parse_journal, unrecorded
from tabserve.store.stored import StoredModel, StoredPredictor

Files = Mapping[str, bytes]

DEFAULT_FOLDER = Path("models")
_NAME = re.compile(r"\w[\w.-]{0,79}")
_VERSION = re.compile(r"[1-9][0-9]{0,8}")
_STAGING = re.compile(r"\.[0-9a-f]{32}")
_CURRENT = "current"
_CANARY = "canary.json"
_VERSIONS = "versions"
_EARLIER = "history"
_JOURNAL = "journal.jsonl"
_LAST_VERSION = "last-version"


def examples_folder() -> Path:
    """The examples: in a checkout its models folder, otherwise the copy that the wheel carries."""
    checkout = Path(__file__).parents[3]
    is_checkout = (checkout / "app" / "tabserve").is_dir()
    packaged = find_spec("tabserve_examples")
    if is_checkout or packaged is None or not packaged.submodule_search_locations:
        return checkout / "models"
    return Path(next(iter(packaged.submodule_search_locations)))


def unknown_model(name: str, known: list[str]) -> NotFound:
    others = f"The models are: {listing(known, most=100)}." if known else "There are no models yet."
    return NotFound(f"There is no model '{shorten(name)}'.{did_you_mean(name, known)} {others}")


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def existing(cls, folder: Path | None) -> Store:
        """The folder given, or else `./models`."""
        if folder is None and not DEFAULT_FOLDER.is_dir():
            raise NotFound(
                f"There is no folder '{DEFAULT_FOLDER}' in '{Path.cwd()}'. Name yours with models= or TABSERVE_MODELS. "
                "For the examples, that is tabserve.examples_folder()."
            )
        if folder is not None and not folder.is_dir():
            raise NotFound(f"The models folder '{folder}' does not exist.")
        return cls(folder or DEFAULT_FOLDER)

    @classmethod
    def for_reading(cls, folder: Path | None) -> Store:
        """For commands, which can say that they use the examples where there is no `./models`."""
        if folder is None and not DEFAULT_FOLDER.is_dir():
            print(f"There is no folder '{DEFAULT_FOLDER}' here, so these are the example models.", file=sys.stderr)
            return cls(examples_folder())
        return cls.existing(folder)

    def folder(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise NotFound(f"'{shorten(name)}' cannot name a model: use up to 80 letters, digits, '-', '_' and '.'.")
        return self.root / name

    def version_folder(self, name: str, version: int) -> Path:
        return self.folder(name) / _VERSIONS / str(version)

    def names(self) -> list[str]:
        """Every model that has been trained, live or not."""
        return sorted(path.name for path in self.root.glob("*") if _is_model(path))

    def versions(self, name: str) -> list[int]:
        stored = (self.folder(name) / _VERSIONS).glob("*")
        return sorted(int(path.name) for path in stored if _VERSION.fullmatch(path.name))

    def current(self, name: str) -> int | None:
        path = self.folder(name) / _CURRENT
        try:
            text = path.read_text("utf-8-sig", errors="replace").strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BundleError(f"The file 'current' of '{name}' cannot be read ({error.strerror}).") from None
        if not _VERSION.fullmatch(text):
            raise BundleError(f"The file 'current' of '{name}' must hold a version number, not '{shorten(text)}'.")
        return int(text)

    def in_service(self, name: str) -> tuple[int | None, Canary | None]:
        """The live version, and the canary beside it."""
        canary = self._written_canary(name)  # first, since a promotion changes `current` and then deletes this
        live = self.current(name)
        return live, canary if canary and canary.beside == live else None

    def canary(self, name: str) -> Canary | None:
        """None too where it cannot be told, so that damage never stands in the way of a rollback."""
        try:
            return self.in_service(name)[1]
        except BundleError:
            return None

    def earlier(self, name: str) -> list[int]:
        """The versions that rollbacks return to, the next one last. Some may have been deleted."""
        return _read_numbers(self.folder(name) / _EARLIER)

    def history(self, name: str) -> list[Event]:
        """Each time that a version went live or got a share, oldest first."""
        recorded: list[Event] = []
        earlier: list[int] = []
        with suppress(OSError):
            earlier = self.earlier(name)
            recorded = parse_journal(self._journal(name))
        return recorded + unrecorded(recorded, earlier, self._current_if_readable(name))

    def require(self, name: str) -> None:
        names = self.names()
        if name not in names:
            raise unknown_model(name, names)

    def load_predictor(self, name: str, version: int | None = None) -> StoredPredictor:
        """A model or a policy: the live version, unless another is given."""
        version = self._stored(name, version)
        with _blaming(name, version):
            return self._read(name, version, self.version_folder(name, version))

    def load(self, name: str, version: int | None = None) -> StoredModel:
        """The same, for what only a model can do."""
        version = self._stored(name, version)
        folder = self.version_folder(name, version)
        if policies.holds_policy(folder):
            raise TabserveError(f"'{name}' is a policy, and this needs a model.")
        with _blaming(name, version):
            return StoredModel(name, version, bundle.read(folder))

    def _stored(self, name: str, version: int | None) -> int:
        self.require(name)
        if version is None:
            version = self.current(name)
            if version is None:
                raise NotFound(f"'{name}' has no live version. See 'tabserve models' and 'tabserve promote'.")
        elif version not in (versions := self.versions(name)):
            raise NotFound(f"'{name}' has no version {version}. Its versions are: {listing(versions)}.")
        return version

    def _read(self, name: str, version: int, folder: Path) -> StoredPredictor:
        if policies.holds_policy(folder):
            return policies.read_policy(name, version, folder, self.load)
        return StoredModel(name, version, bundle.read(folder))

    def files(self, name: str, version: int) -> list[Path]:
        """All that a version is loaded from, as far as they are there. Raises `OSError` if it is not."""
        folder = self.version_folder(name, version)
        files = list(folder.iterdir())
        with suppress(TabserveError):  # a damaged policy says so when it is loaded
            for pin in policies.pins(folder):
                files += self.version_folder(pin.model, pin.version).glob("*")
        return files

    def check_writable(self, name: str) -> None:
        """Fail now, not after training, if a version could not be stored. Nothing is created."""
        folder = self.folder(name).absolute()
        if policies.holds_policy(folder):
            raise TabserveError(f"'{name}' is a policy: store it with 'tabserve publish', or choose another name.")
        for needed in (folder, folder / _VERSIONS):
            nearest = next(path for path in (needed, *needed.parents) if os.path.lexists(path))
            try:
                tempfile.TemporaryFile(dir=nearest).close()
            except OSError as error:
                raise TabserveError(
                    f"A version of '{name}' cannot be stored, because '{nearest}' cannot be written "
                    f"({error.strerror}). Choose another folder with --models."
                ) from None

    def add_file(self, name: str, filename: str, content: bytes) -> bool:
        """Write a file in the model's folder, unless another writer came first. Returns whether it did."""
        path = self.folder(name) / filename
        with self._writing(name):
            if path.exists():
                return False
            atomic.replace(path, content)
        return True

    def add_version(self, name: str, files: Files | Callable[[int], Files]) -> int:
        """Store a bundle under a number never used before. It appears whole and checked, or not at all.

        Files that name their version are given as a function of its number.
        """
        staging = self.folder(name) / _VERSIONS / f".{uuid.uuid4().hex}"
        with self._writing(name):
            version = self._last_number(name) + 1
            staging.mkdir(parents=True)
            try:
                self._stage(name, version, staging, files(version) if callable(files) else files)
                self._note_last_number(name, version)
                staging.rename(self.version_folder(name, version))
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        return version

    def promote(
        self, name: str, version: int, *, force: bool = False, only_if_first: bool = False, note: str | None = None
    ) -> bool:
        """Make a version live, after checking it. Returns whether it is live now."""
        _require_skill(self.load_predictor(name, version), force)
        folder = self.folder(name)
        with self._writing(name):
            self._note_last_number(name, self._last_number(name))
            if only_if_first and (folder / _CURRENT).exists():
                return False
            live = self._current_if_readable(name)
            if live == version:
                self._end_canary(name)
                if note:  # a first version goes live before anyone has signed it off
                    atomic.replace(
                        folder / _JOURNAL, self._journal_with(name, Event.now("promote", version, None, note=note))
                    )
                return True
            journal = self._journal_with(name, Event.now("promote", version, live, note=note))
            if live is not None:
                _write_numbers(folder / _EARLIER, [*self.earlier(name), live])
            _write_numbers(folder / _CURRENT, [version])
            (folder / _CANARY).unlink(missing_ok=True)
            atomic.replace(folder / _JOURNAL, journal)
        return True

    def start_canary(
        self, name: str, version: int, share: float, *, force: bool = False, note: str | None = None
    ) -> Canary:
        """Give a version this percent of the traffic, in place of any canary before it."""
        if not 0 < share <= 100:
            raise TabserveError(f"A share is a percent above 0 and up to 100, not {share:g}. 'rollback' ends a canary.")
        candidate = self.load_predictor(name, version)
        folder = self.folder(name)
        with self._writing(name):
            if self.current(name) in (None, version):
                raise TabserveError(f"A canary needs another version of '{name}' to be live. See 'tabserve models'.")
            live = self.load_predictor(name)
            running = self.canary(name)
            if running is None or running.version != version:
                _require_skill(candidate, force)
                _require_compatible(live, candidate, force)
            canary = Canary(version=version, share=share, beside=live.version)
            self._note_last_number(name, self._last_number(name))
            journal = self._journal_with(name, Event.now("canary", version, live.version, share, note))
            atomic.replace(folder / _CANARY, canary.model_dump_json().encode() + b"\n")
            atomic.replace(folder / _JOURNAL, journal)
        return canary

    def rollback(self, name: str) -> int:
        """End the canary, or else return to the version that was live before, passing over any that were deleted."""
        self.require(name)
        folder = self.folder(name)
        with self._writing(name):
            live = self._current_if_readable(name)
            if self._end_canary(name) and live:
                return live
            # The live version is among the earlier ones after a promotion that was cut short.
            usable = set(self.versions(name)) - {live}
            earlier = self.earlier(name)
            while earlier and earlier[-1] not in usable:
                earlier.pop()
            if not earlier:
                raise TabserveError(f"'{name}' has no earlier live version to return to.")
            version = self.load_predictor(name, earlier.pop()).version
            self._note_last_number(name, self._last_number(name))
            journal = self._journal_with(name, Event.now("rollback", version, live))
            _write_numbers(folder / _CURRENT, [version])
            atomic.replace(folder / _JOURNAL, journal)
            _write_numbers(folder / _EARLIER, earlier)
        return version

    def _written_canary(self, name: str) -> Canary | None:
        try:
            return Canary.model_validate_json((self.folder(name) / _CANARY).read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            raise BundleError(f"The file '{_CANARY}' of '{name}' is damaged. 'tabserve rollback' removes it.") from None

    def _end_canary(self, name: str) -> bool:
        """Returns whether there was one, sound or not."""
        folder = self.folder(name)
        try:
            canary = self._written_canary(name)
        except BundleError:
            (folder / _CANARY).unlink()
            return True
        (folder / _CANARY).unlink(missing_ok=True)
        if canary is None or canary.beside != self._current_if_readable(name):
            return False
        journal = self._journal_with(name, Event.now("rollback", canary.beside, canary.version))
        atomic.replace(folder / _JOURNAL, journal)
        return True

    def _stage(self, name: str, version: int, staging: Path, files: Files) -> None:
        for filename, content in files.items():
            atomic.replace(staging / filename, content)
        try:
            self._read(name, version, staging)
        except BundleError as error:
            raise BundleError(f"Nothing was published, because {error}.") from None

    def _last_number(self, name: str) -> int:
        inside, outside = self._last_number_notes(name)
        noted = _read_numbers(inside) + _read_numbers(outside)
        once_live = [event.version for event in self.history(name)]
        return max([0, *noted, *once_live, *self.versions(name)])

    def _note_last_number(self, name: str, version: int) -> None:
        inside, outside = self._last_number_notes(name)
        _write_numbers(inside, [version])
        with suppress(OSError):  # where only the model's folder can be written, it cannot be deleted either
            _write_numbers(outside, [version])

    def _last_number_notes(self, name: str) -> tuple[Path, Path]:
        """One inside the model's folder, to move with it, and one outside, to outlive it."""
        return self.folder(name) / _LAST_VERSION, self.root / f".{name}.{_LAST_VERSION}"

    def _current_if_readable(self, name: str) -> int | None:
        try:
            return self.current(name)
        except BundleError:
            return None

    def _journal(self, name: str) -> bytes:
        return _read_if_present(self.folder(name) / _JOURNAL)

    def _journal_with(self, name: str, event: Event) -> bytes:
        """The journal as it will be once this has happened."""
        journal = self._journal(name)
        missed = unrecorded(parse_journal(journal), self.earlier(name), self._current_if_readable(name))
        return extend_journal(journal, [*missed, event])

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        """Writers take turns, so a staging folder that one of them finds was left by a killed command."""
        from filelock import FileLock  # only writers need it

        folder = self.folder(name)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for path in (folder / _VERSIONS).glob(".*"):
                if _STAGING.fullmatch(path.name):
                    shutil.rmtree(path, ignore_errors=True)
            yield


def _is_model(folder: Path) -> bool:
    if not _NAME.fullmatch(folder.name):
        return False
    return os.path.lexists(folder / _VERSIONS) or os.path.lexists(folder / _CURRENT)


def _require_skill(model: StoredPredictor, force: bool) -> None:
    if not model.beats_constant and not force:
        raise TabserveError(
            f"Version {model.version} of '{model.name}' did no better than a constant answer. To serve it anyway, "
            "add --force."
        )


def _require_compatible(live: StoredPredictor, candidate: StoredPredictor, force: bool) -> None:
    if not force and (found := obstacles(live, candidate)):
        causes = "".join(f"\n  {cause}" for cause in found)
        raise TabserveError(
            f"Version {candidate.version} of '{live.name}' cannot share the traffic of version {live.version}, "
            f"because requests that work now would not:{causes}\n"
            "Give its spec the same fields and limits and train it again, or add --force if no caller sends such rows."
        )


@contextmanager
def _blaming(name: str, version: int) -> Iterator[None]:
    try:
        yield
    except BundleError as error:
        raise BundleError(f"Version {version} of '{name}' cannot be used: {error}.") from None


def _read_if_present(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _read_numbers(path: Path) -> list[int]:
    words = _read_if_present(path).decode("utf-8-sig", errors="replace").split()
    return [int(word) for word in words if _VERSION.fullmatch(word)]


def _write_numbers(path: Path, versions: Sequence[int]) -> None:
    lines = "".join(f"{version}\n" for version in versions)
    atomic.replace(path, lines.encode())
