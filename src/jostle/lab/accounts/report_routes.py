"""Handing a report in, and reading a class's."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from fastapi import APIRouter, HTTPException, Response

from jostle import files
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.files import marking, notebooks
from jostle.lab.accounts import forms
from jostle.lab.accounts.experiment_routes import store
from jostle.lab.site import Here, Member, Site, Visitor
from jostle.session import starts
from jostle.view.knobs import same_name

if TYPE_CHECKING:
    from jostle.lab.accounts.tables import Report

router = APIRouter(prefix="/api")


@router.post("/reports", status_code=204)
async def hand_in(form: forms.HandingIn, site: Here, visitor: Visitor) -> None:
    from jostle.lab.accounts import reports

    playback = site.sessions.require(form.session, visitor.user).session.playback
    if not (site.people and playback and (lesson := playback.view.lesson) and lesson.hand_in):
        raise InputError("Only a lesson that came by a class's link can be handed in.")
    if not ((notebook := playback.notebook) and notebook.name.strip()):
        raise InputError("A report needs your name.")
    report = marking.Report(lesson=playback.identity, title=playback.notes.title, notebook=notebook)
    await site.saving.run(
        lambda: reports.hand_in(site.database, lesson.hand_in, visitor.user, report)
    )


def _lesson(site: Site, key: str, user: int) -> tuple[str, AnySimulation]:
    kept = store(site, user).whole(key)
    if not (sim := files.receive({"lesson.npz": kept.state}, {})).view.lesson:
        raise InputError("This experiment has no lesson to mark by. Save one over it.")
    (start := starts.attached_to(sim)).view = sim.view
    return kept.title, start


def _marks(site: Site, key: str, user: int) -> tuple[str, list[marking.Row], list[str]]:
    from jostle.lab.accounts import reports

    title, sim = _lesson(site, key, user)
    found = [
        (marking.Report.model_validate_json(r.data), r, by)
        for r, by in reports.of(site.database, key)
    ]
    found.sort(key=lambda each: (same_name(each[0].notebook.name), each[1].handed_in))
    given = [
        (
            {
                "Account": by,
                "Handed in": f"{datetime.fromtimestamp(r.handed_in, UTC):%Y-%m-%d %H:%M} UTC",
            },
            report,
        )
        for report, r, by in found
    ]
    return title, marking.marks(sim, given), [r.id for _, r, _ in found]


@router.get("/experiments/{key}/marks")
async def marks(key: str, site: Here, user: Member) -> forms.Marks:
    title, rows, ids = await site.saving.run(lambda: _marks(site, key, user))
    return forms.Marks(
        title, [{k: v if v == v else None for k, v in row.items()} for row in rows], ids
    )


@router.get("/experiments/{key}/marks/{kind}")
async def marks_as_a_file(
    key: str, kind: Literal["csv", "xlsx"], site: Here, user: Member
) -> Response:
    def written() -> bytes:
        if not (rows := _marks(site, key, user)[1]):
            raise InputError("Nothing has been handed in yet.")
        return files.encoded(f".{kind}", lambda path: marking.write(rows, path))

    return Response(await site.saving.run(written), media_type="application/octet-stream")


def _one(site: Site, key: str, report: str) -> Report:
    from jostle.lab.accounts import reports

    if not (
        re.fullmatch(r"[\w-]+", report, re.ASCII)
        and (found := reports.of(site.database, key, report))
    ):
        raise HTTPException(404, "There is no such report.")
    return found[0][0]


@router.get("/experiments/{key}/reports/{report}")
def read(key: str, report: str, site: Here, user: Member) -> forms.HandedIn:
    lesson, kept = _lesson(site, key, user)[1].view.lesson, _one(site, key, report)
    assert lesson is not None
    notebook = notebooks.aligned(marking.Report.model_validate_json(kept.data).notebook, lesson)
    lines = {place: marking.fit(table) or () for place, table in notebook.tables.items()}
    fits = {
        place: [each if each == each else None for each in line] for place, line in lines.items()
    }
    return forms.HandedIn(lesson, notebook, fits, kept.handed_in)


@router.delete("/experiments/{key}/reports/{report}", status_code=204)
def delete(key: str, report: str, site: Here, user: Member) -> None:
    from jostle.lab.accounts import reports

    store(site, user).thumbnail(key)  # which refuses another's
    reports.delete(site.database, _one(site, key, report))
