"""How a server is set up."""

from __future__ import annotations

import socket
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from pydantic import field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store, examples_folder

MEGABYTE = 2**20
Words = Annotated[tuple[str, ...], NoDecode]
"""Given as one text, with commas or spaces between them."""


class Settings(BaseSettings):
    """What is not given is read from its `TABSERVE_*` variable. Limits hold for each worker."""

    model_config = SettingsConfigDict(env_prefix="TABSERVE_", frozen=True)

    models: Path | None = None
    examples: bool = False
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    root_path: str = ""
    api_keys: Words = ()
    allowed_hosts: Words = ()
    access_log: bool = True
    decision_log: Path | None = None
    metrics_folder: Path | None = None
    """An empty folder through which several processes add up their counts."""
    max_body_mb: float = 32
    max_answer_mb: float = 128
    max_rows: int = 500_000
    max_explain_rows: int = 1000
    max_queue_mb: float = 128
    max_queue_jobs: int = 32
    max_connections: int = 1000
    client_seconds: float = 30
    idle_seconds: float = 75  # longer than a proxy's usual 60, so that the proxy closes first
    stop_seconds: float = 45  # with a pod's 5 seconds of preStop, well within the 60 that `deploy/` allows

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _hosts(cls, given: object) -> object:
        return _words(given.lower()) if isinstance(given, str) else given

    @field_validator("api_keys", mode="before")
    @classmethod
    def _keys(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if not _words(given):
            raise TabserveError(
                "TABSERVE_API_KEYS is set but holds no key. Give keys separated by commas, or unset it."
            )
        return _words(given)

    def store(self) -> Store:
        store = Store(examples_folder()) if self.examples else Store.existing(self.models)
        return Store(store.root.absolute())

    @property
    def address_family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @property
    def on_loopback(self) -> bool:
        """Whether only this machine can connect."""
        found = socket.getaddrinfo(self.host or "0.0.0.0", None, self.address_family)
        *_, address = found[0]
        return ip_address(address[0]).is_loopback

    @property
    def max_body_bytes(self) -> int:
        return int(self.max_body_mb * MEGABYTE)

    @property
    def max_answer_bytes(self) -> int:
        return int(self.max_answer_mb * MEGABYTE)

    @property
    def max_queue_bytes(self) -> int:
        return int(self.max_queue_mb * MEGABYTE)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()
