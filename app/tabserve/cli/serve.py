"""`tabserve serve`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

from tabserve.api.settings import Settings
from tabserve.cli.options import Models, option
from tabserve.cli.output import printable
from tabserve.store.folder import DEFAULT_FOLDER, Store

_DEFAULT = Settings.model_construct()


def _limit(name: str, about: str, least: float) -> Any:
    return option(name, about, min=least, rich_help_panel="Limits, for each worker")


Host = Annotated[str, option("host", "The address to listen on.")]
Port = Annotated[int, option("port", "The port to listen on.", min=0, max=65535)]
Workers = Annotated[int, option("workers", "Server processes: one for each core.", min=1)]
Examples = Annotated[bool, option("examples", "Serve the example models.")]
RootPath = Annotated[str, option("root-path", "The path prefix that a proxy serves this under.")]
AllowedHosts = Annotated[str, option("allowed-hosts", "The names that callers know this server by, with commas.")]
AccessLog = Annotated[bool, option("access-log", "Log each request.", "--access-log/--no-access-log")]
DecisionFolder = Annotated[Path | None, option("decision-log", "Record each answered row in this folder.")]
BodySize = Annotated[float, _limit("max-body-mb", "The largest body.", 0.001)]
AnswerSize = Annotated[float, _limit("max-answer-mb", "The largest answer to a batch.", 0.001)]
BatchRows = Annotated[int, _limit("max-rows", "The most rows in a batch.", 1)]
ExplainedRows = Annotated[int, _limit("max-explain-rows", "The most rows to explain in a batch.", 1)]
QueueSize = Annotated[float, _limit("max-queue-mb", "Answer 503 once this much of bodies is held.", 0.001)]
QueueJobs = Annotated[int, _limit("max-queue-jobs", "Answer 503 once this many large batches wait.", 1)]
Connections = Annotated[int, _limit("max-connections", "The most open connections.", 1)]
ClientTime = Annotated[float, _limit("client-seconds", "The time to send headers, or to send or read 64 KB.", 0.1)]
IdleTime = Annotated[float, _limit("idle-seconds", "How long an unused connection stays open.", 0.1)]
StopTime = Annotated[float, _limit("stop-seconds", "How long requests may run on after SIGTERM.", 0.1)]


def serve(
    host: Host = _DEFAULT.host,
    port: Port = _DEFAULT.port,
    workers: Workers = _DEFAULT.workers,
    examples: Examples = False,
    models: Models = None,
    root_path: RootPath = "",
    allowed_hosts: AllowedHosts = "",
    access_log: AccessLog = _DEFAULT.access_log,
    decision_log: DecisionFolder = None,
    max_body_mb: BodySize = _DEFAULT.max_body_mb,
    max_answer_mb: AnswerSize = _DEFAULT.max_answer_mb,
    max_rows: BatchRows = _DEFAULT.max_rows,
    max_explain_rows: ExplainedRows = _DEFAULT.max_explain_rows,
    max_queue_mb: QueueSize = _DEFAULT.max_queue_mb,
    max_queue_jobs: QueueJobs = _DEFAULT.max_queue_jobs,
    max_connections: Connections = _DEFAULT.max_connections,
    client_seconds: ClientTime = _DEFAULT.client_seconds,
    idle_seconds: IdleTime = _DEFAULT.idle_seconds,
    stop_seconds: StopTime = _DEFAULT.stop_seconds,
) -> None:
    """Serve every live model. Set TABSERVE_API_KEYS to require a key."""
    # Keys are no option, because a command line is visible to every user of the machine.
    options = {name: value for name, value in locals().items() if name in Settings.model_fields}
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    from tabserve.api.observers.decisions import prepare_folder
    from tabserve.api.server.listener import listen
    from tabserve.api.server.workers import run

    if models is None and not DEFAULT_FOLDER.is_dir():
        options["examples"] = True
    settings = Settings(**options)
    store = settings.store()
    if decision_log:
        prepare_folder(decision_log)
    listener = listen(settings)
    _announce(settings, store, listener.getsockname()[1])
    run(settings, listener)


def _announce(settings: Settings, store: Store, port: int) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    names = ", ".join(store.names()) or "none yet; they appear as they are trained"
    lines = [
        f"Folder:  {store.root}",
        f"Models:  {names}",
        f"Serving: http://{host}:{port}{settings.root_path}/  (the console; API docs are at /docs)",
    ]
    print(printable("\n".join(lines)), flush=True)
