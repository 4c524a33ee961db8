"""A still picture."""

from pathlib import Path

from jostle.files.atomic import replacing
from jostle.render.look import Look
from jostle.render.picture import picture
from jostle.view.stage import AnyStage


def write(stage: AnyStage, path: Path, look: Look) -> None:
    with replacing(path) as file:
        picture(stage, look).save(file, "png")
