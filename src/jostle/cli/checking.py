"""``jostle check``."""

from rich.console import Console
from rich.table import Table

from jostle import sims
from jostle.core.checks import UnavailableError
from jostle.core.errors import SimulationError, unknown


def run_checks(kinds: list[str]) -> None:
    every = sims.checks()
    for kind in kinds:
        if kind not in every:
            raise unknown("simulation", kind, every)
    table = Table(
        "", "Case", "Expected", "Measured", "Tolerance", "Source", box=None, pad_edge=False
    )
    passed, missed, skipped = 0, 0, []
    with Console(stderr=True).status("") as status:
        for kind, check in [(name, each) for name in kinds or every for each in every[name]]:
            case = f"{kind}: {check.case}"
            status.update(f"{case} (a first run compiles)")
            try:
                result = check.result()
            except UnavailableError as reason:
                skipped.append(str(reason))
                table.add_row("skip", case, "", "", "", check.source, style="dim")
                continue
            except Exception as error:
                ok, numbers = False, ["", f"{type(error).__name__}: {error}", ""]
            else:
                ok = result.passed
                numbers = [
                    f"{result.expected:.10g}",
                    f"{result.measured:.10g}",
                    f"{result.allowed:.1e}",
                ]
            passed, missed = passed + ok, missed + (not ok)
            table.add_row(
                "ok" if ok else "MISS",
                case,
                *numbers,
                check.source,
                style=None if ok else "bold red",
            )
    for column in (table.columns[0], *table.columns[2:5]):
        column.no_wrap = not missed
    console = Console(markup=False, highlight=False)
    console.width = console.width if console.is_terminal else 170
    console.print(table)
    print(f"\n{passed} passed, {missed} missed, {len(skipped)} skipped.", *set(skipped))
    if missed:
        raise SimulationError(f"{missed} of the checks missed their tolerance on this machine.")
