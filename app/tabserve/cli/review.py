"""`tabserve review`. The trainer is imported only when it runs."""

from __future__ import annotations

import signal
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from tabserve.cli.options import Data, Models, Name
from tabserve.cli.output import say
from tabserve.cli.train import require_training_extra
from tabserve.common.errors import TabserveError
from tabserve.store.folder import DEFAULT_FOLDER, Store


def review(
    name: Name,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", show_default="a free one")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    data: Data = None,
    models: Models = None,
) -> None:
    """Open a page to see each field, change it and watch the model refit."""
    require_training_extra()
    import uvicorn

    from tabserve.api.server.listener import listen
    from tabserve.api.settings import Settings
    from tabserve.common.blas import one_blas_thread
    from tabserve.review.app import HOST, review_app
    from tabserve_training.review.session import Session
    from tabserve_training.review.subject import Subject

    try:
        listener = listen(Settings(host=HOST, port=port))
    except TabserveError as error:
        raise TabserveError(str(error).replace(" or --host", "")) from None
    say(f"Reading and fitting {name}.")
    # Held throughout: fits overlap here, and one that ended would lift the limit under another.
    with listener, one_blas_thread():
        session = Session(Subject(Store(models or DEFAULT_FOLDER), name, data))
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        say(f"The review is at {address}")
        say("Ctrl-C ends it.")
        if not no_open:
            webbrowser.open(address)
        config = uvicorn.Config(review_app(session), log_level="warning", lifespan="off", ws="none")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unsaved changes are printed then too
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        session.close()
    if session.has_changes:
        say("These changes were not saved:", style="bold")
        say("\n".join(session.difference()))
