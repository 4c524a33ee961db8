"""``jostle check``."""

from collections import Counter

from jostle import sims
from jostle.core.checks import Check
from jostle.core.errors import SimulationError
from jostle.core.progress import bar


def _outcome(check: Check) -> tuple[str, str]:
    verdict, found = check.outcome()
    if isinstance(found, str):
        return verdict, found
    return verdict, f"{found.expected:<17.10g} {found.measured:<17.10g} {found.allowed:.1e}"


def run_checks(kinds: list[str]) -> None:
    cases = [(f"{k}: {c.case}", c) for k in kinds or sims.plugins() for c in sims.plugin(k).checks]
    width, tally = max((len(case) for case, _ in cases), default=0), Counter[str]()
    print(f"     {'Case':{width}}  {'Expected':17} {'Measured':17} Tolerance  Source")
    with bar("Checking (a first run compiles)", len(cases), brief=True) as shown:
        for case, check in cases:
            verdict, numbers = _outcome(check)
            tally[verdict] += 1
            shown.write(f"{verdict:4} {case:{width}}  {numbers:45}  {check.source}")
            shown.update()
    print(f"\n{tally['ok']} passed, {tally['MISS']} missed, {tally['skip']} skipped.")
    if missed := tally["MISS"]:
        raise SimulationError(f"{missed} of the checks missed their tolerance on this machine.")
