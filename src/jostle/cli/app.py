"""The commands and their options. Each imports what it needs, so that ``--help`` is quick."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from jostle.core.errors import InputError, SimulationError

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SOURCE = "A preset's name, a saved state (.npz) or a table (.csv, .tsv)."
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter. May be repeated."),
]


def _parameters(settings: list[str] | None) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings or []]
    for name, equals, value in pairs:
        if not equals or not value.strip():
            raise InputError(f"--set takes NAME=VALUE, such as G=2; got {name + equals!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A physics laboratory. With no command, it opens the lab."""
    if version:
        from importlib import metadata

        print(f"jostle {metadata.version('jostle')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        lab()


@app.command()
def lab(
    source: Annotated[str | None, typer.Argument(help=_SOURCE)] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default 8421, or any free one if that is taken."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    settings: Settings = None,
) -> None:
    """Open the lab in a browser."""
    from jostle.cli.opening import opened
    from jostle.lab.launch import serve

    if settings and source is None:
        raise InputError("--set needs a SOURCE to apply to.")
    sim = opened(source, _parameters(settings)) if source is not None else None
    serve(sim, port, open_browser=not no_browser)


@app.command("list")
def list_presets() -> None:
    """List the presets."""
    from jostle.sims import catalogue

    width = max(map(len, catalogue()))
    for name, preset in catalogue().items():
        print(f"{name:{width}}  {preset.notes.summary}")


@app.command()
def run(
    source: Annotated[str, typer.Argument(help=_SOURCE)],
    until: Annotated[float, typer.Option(metavar="T", help="The simulated time to reach.")],
    every: Annotated[
        float | None,
        typer.Option(metavar="DT", help="Time between measurements. By default, 1% of the run."),
    ] = None,
    settings: Settings = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The final state: .npz, .csv or .tsv, or its sound: .wav. May be repeated.",
        ),
    ] = None,
    measurements: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measurements over time: .csv or .tsv.")
    ] = None,
) -> None:
    """Run without a window. An .npz is also written every 30 s and on Ctrl-C."""
    from jostle.cli.batch import Job, run_job

    run_job(Job(source, _parameters(settings), until, every, outputs or [], measurements))


def _say(message: object) -> None:
    print("jostle:", " ".join(str(message).split()), file=sys.stderr)


def _fail(message: object, status: int) -> NoReturn:
    _say(message)
    sys.exit(status)


def main() -> None:
    warnings.showwarning = lambda message, *args, **kwargs: _say(message)
    try:
        sys.exit(app(standalone_mode=False, prog_name="jostle"))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except InputError as error:
        _fail(error, 2)
    except MemoryError:
        _fail("There isn't enough memory for this. Use a smaller size.", 2)
    except SimulationError as error:
        _fail(error, 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
