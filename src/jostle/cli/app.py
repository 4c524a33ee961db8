"""The commands and their options. Each imports what it needs, so that ``--help`` is quick."""

import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from jostle.core.errors import InputError, SimulationError

if TYPE_CHECKING:
    from jostle.lab.accounts.people import People

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
accounts = typer.Typer(help="Look after a class server's accounts.", rich_markup_mode=None)
app.add_typer(accounts, name="accounts")

_SOURCE = "A preset's name, or a file: a saved state, a table, a scene or an ephemeris."
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter. May be repeated."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES", help='For a table with no heading, such as "mass x y vx vy". - skips one.'
    ),
]
Event = Annotated[
    str | None,
    typer.Option(
        metavar="FORMULA",
        help="Stop where this changes sign or comes true. 'none' sets aside the source's own.",
    ),
]
Tracked = Annotated[
    list[str] | None,
    typer.Option("--track", metavar="NAME=FORMULA", help="Measure this too. May be repeated."),
]
DatabaseAddress = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="JOSTLE_DATABASE",
        help="postgresql://… or sqlite:///FILE. By default, SQLite in your data folder.",
    ),
]


def _parameters(settings: list[str] | None, option: str = "--set") -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings or []]
    for name, equals, value in pairs:
        if not equals or not value.strip():
            raise InputError(f"{option} takes NAME=VALUE, such as G=2; got {name + equals!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _for_the_source(settings: list[str] | None, columns: str | None) -> dict[str, str]:
    return _parameters(settings) | ({} if columns is None else {"columns": columns})


def _watched(event: str | None, tracked: list[str] | None) -> tuple[str | None, dict[str, str]]:
    return "" if event == "none" else event, _parameters(tracked, "--track")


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
    columns: Columns = None,
) -> None:
    """Open the lab in a browser."""
    from jostle.cli.opening import opened
    from jostle.lab.launch import run_lab
    from jostle.sims import find_preset

    if (settings or columns) and source is None:
        raise InputError(f"{'--set' if settings else '--columns'} needs a SOURCE to apply to.")
    sim = opened(source, _for_the_source(settings, columns)) if source is not None else None
    run_lab(sim, port, browse=not no_browser, public=bool(source and find_preset(source)))


@app.command("list")
def list_presets() -> None:
    """List the presets."""
    from jostle.cli.listing import listing

    print(listing())


@app.command()
def run(
    source: Annotated[str, typer.Argument(help=_SOURCE)],
    until: Annotated[float, typer.Option(metavar="T", help="The simulated time to reach.")],
    every: Annotated[
        float | None,
        typer.Option(
            metavar="DT",
            help="Time between measurements and frames. By default 1% of the run; "
            "a film has the lab's pace.",
        ),
    ] = None,
    settings: Settings = None,
    columns: Columns = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The final state (.npz, .csv, .tsv, .xlsx, .toml, .txt, .json), its sound (.wav), "
            "a trajectory (.gsd, .xyz), a picture (.png) or a film (.gif, .mp4). May be repeated.",
        ),
    ] = None,
    measurements: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Measurements over time: .csv, .tsv, .xlsx, or a plot as .png."
        ),
    ] = None,
    event: Event = None,
    tracked: Tracked = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of pictures and films.")] = "1280x720",
    fps: Annotated[int, typer.Option(help="Frames in each second of a film.")] = 30,
    theme: Annotated[
        str, typer.Option(metavar="dark|light", help="Of pictures and films.")
    ] = "dark",
    shown: Annotated[
        list[str] | None,
        typer.Option(
            "--show",
            metavar="NAME=VALUE",
            help="A view setting, such as tilt=60 or color_by=speed.",
        ),
    ] = None,
) -> None:
    """Run without a window. After an interruption, the same command goes on."""
    from jostle.cli.batch import run_job
    from jostle.cli.job import Job

    look = {"size": size, "fps": str(fps), "theme": theme, **_parameters(shown, "--show")}
    given = _for_the_source(settings, columns)
    run_job(
        Job(
            source,
            given,
            until,
            every,
            outputs or [],
            measurements,
            look,
            *_watched(event, tracked),
        )
    )


@app.command()
def sweep(
    source: Annotated[str, typer.Argument(help=_SOURCE)],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=V1,V2,...", help="A parameter's values, or seed=0..7. May be repeated."
        ),
    ],
    until: Annotated[float, typer.Option(metavar="T", help="The simulated time to reach.")],
    outputs: Annotated[
        list[Path],
        typer.Option("--output", "-o", metavar="FILE", help="The results: .csv, .tsv or .nc."),
    ],
    settings: Settings = None,
    columns: Columns = None,
    event: Event = None,
    tracked: Tracked = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, in place of this machine."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes here. By default, one a core.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A plot of the results: .png.")
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="NAME", help="Plot only this. May be repeated."),
    ] = None,
) -> None:
    """Run a grid of parameters. After an interruption, the same command goes on."""
    from jostle.cli.sweeping import run_sweep

    varied, fixed = _parameters(vary, "--vary"), _for_the_source(settings, columns)
    if len(varied) < len(vary):
        raise InputError("--vary names a parameter twice. Give all of its values at once.")
    run_sweep(
        source,
        varied,
        until,
        fixed,
        (scheduler, workers),
        outputs,
        plot,
        measures or [],
        *_watched(event, tracked),
    )


@app.command()
def check(
    kinds: Annotated[
        list[str] | None, typer.Argument(metavar="[SIMULATION]...", help="By default, all.")
    ] = None,
) -> None:
    """Check the physics on this machine against exact and published answers."""
    from jostle.cli.checking import run_checks

    run_checks(kinds or [])


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 is all.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free one.")] = 8421,
    database: DatabaseAddress = None,
    open_sign_up: Annotated[
        bool, typer.Option("--open-sign-up", help="Ask for no invitation code.")
    ] = False,
    proxy: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="The proxy whose X-Forwarded headers are believed."),
    ] = "127.0.0.1",
    embedders: Annotated[
        list[str] | None,
        typer.Option(
            "--embed-origin",
            metavar="ORIGIN",
            help="A site whose pages may embed shared links. May be repeated. By default, none.",
        ),
    ] = None,
) -> None:
    """Run the lab for a class, with accounts and links to share."""
    from jostle.lab.launch import class_server, run_class

    run_class(
        class_server(host, port, database, not open_sign_up, proxy, embedders=embedders or ())
    )


@app.command()
def publish(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="A new one, or an earlier site's."),
    ],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Presets, scenes and saved states. By default, the whole gallery.",
        ),
    ] = None,
    teacher: Annotated[
        bool, typer.Option("--teacher", help="Keep the lessons' teachers' pages and answers.")
    ] = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Then serve it on this machine, to try it.")
    ] = False,
) -> None:
    """Write a site of static files, where the lab runs with no server."""
    from jostle.publish import site

    size = site.publish(sources or [], output.expanduser(), teacher)
    print(f"The site is in {output} ({size / 1e6:.0f} MB). Put that folder on any web host.")
    if serve:
        from jostle.lab.launch import run_site

        run_site(output.expanduser())
    else:
        print("To try it here, run this again with --serve.")


@app.command()
def mark(
    lesson: Annotated[str, typer.Argument(help="A lesson's name, or its file, with the answers.")],
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT...", help="Pupils' reports, or their folders.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The marks: .csv or .xlsx.")
    ],
) -> None:
    """Turn pupils' reports into one table, with a row for each."""
    from jostle.cli.marking import run_marking

    run_marking(lesson, reports, output.expanduser())


def _people(database: str | None) -> "People":
    from jostle.lab.accounts.database import Database
    from jostle.lab.accounts.people import People

    return People(Database.for_a_class(database, create=False))


@accounts.command("list")
def list_accounts(database: DatabaseAddress = None) -> None:
    """List the accounts' names."""
    for name in _people(database).names().values():
        print(name)


@accounts.command()
def reset(name: str, database: DatabaseAddress = None) -> None:
    """Give an account a new password, lift any lockout, and sign it out everywhere."""
    print(f"The new password is {_people(database).reset_password(name)}")


@accounts.command()
def teacher(
    name: str,
    remove: Annotated[bool, typer.Option("--remove", help="Take that away again.")] = False,
    database: DatabaseAddress = None,
) -> None:
    """Let an account see the built-in lessons' teachers' pages and answers."""
    _people(database).set_teacher(name, not remove)
    print(f"{name} is {'no longer' if remove else 'now'} a teacher.")


@accounts.command()
def invite(database: DatabaseAddress = None) -> None:
    """Replace the invitation code."""
    print(f"The invitation code is {_people(database).new_invitation()}")


def _say(message: object) -> None:
    print("jostle:", " ".join(str(message).split()), file=sys.stderr)


def _fail(message: object, status: int) -> NoReturn:
    _say(message)
    sys.exit(status)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Sent to a file on Windows, they are in a code page that has no π.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8" if not stream.isatty() else None, errors="backslashreplace"
            )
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
    except (KeyboardInterrupt, typer.Abort) as error:
        if isinstance(error.__cause__, EOFError):  # Typer takes any for the end of a prompt.
            raise error.__cause__ from None
        sys.exit(130)
