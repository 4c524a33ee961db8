"""``jostle mark``."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jostle.cli.opening import opened
from jostle.core.errors import InputError, warn
from jostle.files import marking
from jostle.view.knobs import same_name


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            # Windows's shells leave a pattern to the program.
            yield from sorted(path.parent.glob(path.name)) or [path] if "*" in path.name else [path]
            continue
        for each in sorted(path.rglob("*")):
            hidden = any(
                part.startswith((".", "__MACOSX")) for part in each.relative_to(path).parts
            )
            if each.is_file() and not hidden:
                yield each


def run_marking(source: str, paths: Sequence[Path], output: Path) -> None:
    if not (lesson := (sim := opened(source, {})).view.lesson):
        raise InputError(f"{source} holds no lesson. Name the lesson first, and then the reports.")
    if lesson.pupils_copy:
        warn(f"{source} is a pupil's copy, with no answers to mark by.")
    files = {each.resolve(): each for each in _files([path.expanduser() for path in paths])}
    files.pop(output.resolve(), None)
    reports = []
    for file in files.values():
        try:
            if file.exists() and not file.is_file():
                raise InputError("It is not a file.")
            marking.require_lesson(sim, report := marking.read(file))
            reports.append(({"File": str(file)}, report))
        except (InputError, OSError) as error:
            warn(f"{file} was left out. {getattr(error, 'strerror', error)}")
    if not reports:
        raise InputError("There is no report of this lesson to mark.")
    reports.sort(key=lambda each: same_name(each[1].notebook.name))
    marking.write(marking.marks(sim, reports), output)
    print(f"Marked {len(reports)} of {len(files)} files, in {output}.")
