"""`tabserve serve`."""

from __future__ import annotations

import os
from typing import Annotated

from tabserve.api.settings import Settings
from tabserve.cli.options import Models, option
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store, examples_folder

_DEFAULT = {name: field.default for name, field in Settings.model_fields.items()}


def serve(
    host: Annotated[str, option("host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, option("port", "The port to listen on.", min=0, max=65535)] = 8000,
    workers: Annotated[int, option("workers", "Server processes: one for each core.", min=1)] = 1,
    examples: Annotated[bool, option("examples", "Serve the four example models.")] = False,
    models: Models = None,
    root_path: Annotated[str, option("root-path", "The path prefix that a proxy serves this under.")] = "",
    access_log: Annotated[bool, option("access-log", "Log each request.", "--access-log/--no-access-log")] = True,
    max_body_mb: Annotated[float, option("max-body-mb", "The largest body.", min=0.001)] = _DEFAULT["max_body_mb"],
    max_rows: Annotated[int, option("max-rows", "The most rows in a batch.", min=1)] = _DEFAULT["max_rows"],
    max_explain_rows: Annotated[
        int, option("max-explain-rows", "The most rows to explain in a batch.", min=1)
    ] = _DEFAULT["max_explain_rows"],
    max_queue_mb: Annotated[
        float, option("max-queue-mb", "Answer 503 once this much of bodies is held.", min=0.001)
    ] = _DEFAULT["max_queue_mb"],
    max_queue_jobs: Annotated[
        int, option("max-queue-jobs", "Answer 503 once this many large batches wait.", min=1)
    ] = _DEFAULT["max_queue_jobs"],
) -> None:
    """Serve every live model. Set TABSERVE_API_KEYS to require a key."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    from tabserve.api.server import process as server

    store = Store(examples_folder()) if examples else Store.for_reading(models)
    settings = Settings(
        models=store.root.absolute(),
        root_path=f"/{root_path.strip('/')}".rstrip("/"),
        api_keys=_api_keys(),
        access_log=access_log,
        max_body_mb=max_body_mb,
        max_rows=max_rows,
        max_explain_rows=max_explain_rows,
        max_queue_mb=max_queue_mb,
        max_queue_jobs=max_queue_jobs,
    )
    listener = server.listen(host, port)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{settings.root_path}"
    print(f"Folder:  {settings.models}")
    print(f"Models:  {', '.join(store.names()) or 'none yet; they appear as they are trained'}")
    print(f"Serving: {address}/  (the console; API docs are at /docs)", flush=True)
    server.run(settings, listener, workers)


def _api_keys() -> tuple[str, ...]:
    """From the environment only: a command line is visible to every user of the machine."""
    setting = os.environ.get("TABSERVE_API_KEYS")
    keys = tuple((setting or "").replace(",", " ").split())
    if setting is not None and not keys:
        raise TabserveError("TABSERVE_API_KEYS is set but holds no key. Give keys separated by commas, or unset it.")
    return keys
