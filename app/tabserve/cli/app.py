"""The list of commands."""

from __future__ import annotations

import typer

from tabserve.cli import evaluate, importing, inspect, predict, replay, serve, threshold, train, versions

app = typer.Typer(
    help="A table goes in, a checked prediction API comes out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (
    serve.serve,
    train.train,
    train.compare,
    inspect.inspect,
    predict.predict,
    versions.models,
    versions.publish,
    versions.promote,
    versions.rollback,
    threshold.threshold,
    versions.history,
    replay.replay,
    evaluate.evaluate,
    importing.export,
):
    app.command()(command)
app.command("import")(importing.import_model)
