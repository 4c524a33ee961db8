"""A still picture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jostle.files.atomic import replacing
from jostle.render.look import Look
from jostle.render.picture import picture
from jostle.view.stage import AnyStage


@contextmanager
def writing(stage: AnyStage, path: Path, look: Look) -> Iterator[Callable[[], object]]:
    def write() -> None:
        with replacing(path) as file:
            picture(stage, look).save(file, "png")

    yield write
