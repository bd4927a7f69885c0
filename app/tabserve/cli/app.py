"""The list of commands."""

from __future__ import annotations

from pkgutil import resolve_name

import typer

_COMMANDS = {
    "serve": "serve:serve",
    "train": "train:train",
    "compare": "compare:compare",
    "review": "review:review",
    "inspect": "inspect:inspect",
    "predict": "predict:predict",
    "models": "versions:models",
    "publish": "versions:publish",
    "promote": "versions:promote",
    "rollback": "versions:rollback",
    "threshold": "revising:threshold",
    "revise": "revising:revise",
    "recalibrate": "recalibrating:recalibrate",
    "history": "versions:history",
    "replay": "replay:replay",
    "monitor": "monitoring:monitor",
    "evaluate": "evaluate:evaluate",
    "export": "export:export",
    "import": "importing:import_model",
}


def app_for(asked: str | None) -> typer.Typer:
    """With only the command that is asked for, so that it does not wait for the others' imports; or else with all."""
    app = typer.Typer(
        help="A table goes in, a checked prediction API comes out.",
        callback=lambda: None,  # without one, Typer would run a lone command without its name
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [asked] if asked in _COMMANDS else _COMMANDS:
        app.command(name)(resolve_name(f"tabserve.cli.{_COMMANDS[name]}"))
    return app
