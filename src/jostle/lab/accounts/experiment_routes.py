"""Saving, listing, changing and sharing experiments."""

from __future__ import annotations

import asyncio
import io
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from jostle import files
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.lab.accounts import forms
from jostle.lab.site import Here, Member, Site
from jostle.session import starts, transfers
from jostle.session.protocol import Document
from jostle.session.session import Opening
from jostle.session.work import Saved
from jostle.view.stage import AnyStage, Stage

if TYPE_CHECKING:
    from jostle.lab.accounts.experiments import ExperimentStore
    from jostle.lab.accounts.tables import Experiment

router = APIRouter(prefix="/api/experiments")


def store(site: Site, user: int) -> ExperimentStore:
    from jostle.lab.accounts.experiments import ExperimentStore  # SQLAlchemy is slow to import.

    return ExperimentStore(site.database, user, site.limits)


def _summary(kept: Experiment) -> forms.Saved:
    return forms.Saved(
        kept.id, kept.title, kept.notes, kept.saved, kept.size, kept.link, kept.version
    )


def _own(kept: Experiment) -> Document:
    return Document(f"experiments/{kept.id}", kept.title, kept.notes, kept.id, kept.version)


def _opening(kept: Experiment, document: Document, link: str = "") -> Opening:
    unread = {"experiment.npz": kept.state}

    def make() -> AnySimulation:
        sim = files.receive(unread, {})
        unread.clear()
        return starts.for_a_class(sim, link) if link else sim

    return Opening(make, document=document)


def by_owner(site: Site, key: str, user: int) -> Opening:
    try:
        kept = store(site, user).whole(key)
    except forms.MissingError as error:
        raise InputError(error.detail) from None
    return _opening(kept, _own(kept))


def by_link(site: Site, link: str) -> tuple[str, Opening]:
    from jostle.lab.accounts import experiments

    try:
        kept = experiments.by_link(site.database, link)
    except forms.MissingError:
        raise InputError(
            "This link doesn't lead to an experiment. It may have been revoked."
        ) from None
    return kept.id, _opening(kept, Document(f"shared/{link}", kept.title), link)


def _thumbnail(stage: AnyStage) -> bytes:
    from jostle.render.look import Look
    from jostle.render.picture import picture

    content = io.BytesIO()
    picture(stage, Look(size=(640, 400), captions=False)).save(
        content, "jpeg", quality=88, subsampling=0
    )
    return content.getvalue()


@router.get("")
def listing(site: Here, user: Member) -> list[forms.Saved]:
    from jostle.lab.accounts import reports

    counts = reports.counts(site.database, user)
    return [
        replace(_summary(kept), reports=counts.get(kept.id, 0)) for kept in store(site, user).all()
    ]


@router.post("", status_code=201)
async def save(form: forms.Saving, site: Here, user: Member) -> forms.Saved:
    driver = site.sessions.require(form.session, user)
    if (playback := driver.session.playback) is None:
        raise HTTPException(409, "The experiment hasn't started yet.")
    work, revision = playback.made.work, playback.made.revision
    if form.replaces not in (None, work.document.id):
        raise HTTPException(409, "This is no longer the experiment that it would replace.")
    seen = starts.draft(playback)  # It plays on meanwhile.

    def keep() -> Experiment:
        sim = transfers.whole(seen, form.title)
        stage = Stage(sim, sim.view)
        stage.trails = seen.trails
        content = files.encoded(".npz", sim.save), _thumbnail(stage)
        return store(site, user).save(form.title, form.notes, *content, form.replaces, form.version)

    kept = await site.saving.run(keep)
    driver.submit(Saved(work, revision, _own(kept), seen.notebook))
    return _summary(kept)


@router.get("/{key}/thumbnail")
def thumbnail(key: str, site: Here, user: Member) -> Response:
    return Response(store(site, user).thumbnail(key), media_type="image/jpeg")


@router.get("/{key}/state")
def download(key: str, site: Here, user: Member) -> Response:
    kept = store(site, user).whole(key)
    named = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(kept.title, safe='')}.npz"
    }
    return Response(kept.state, headers=named, media_type="application/octet-stream")


@router.patch("/{key}")
def describe(key: str, form: forms.Renaming, site: Here, user: Member) -> forms.Saved:
    return _summary(store(site, user).describe(key, form.title, form.notes, form.version))


@router.post("/{key}/duplicate", status_code=201)
async def duplicate(key: str, site: Here, user: Member) -> forms.Saved:
    return _summary(await site.saving.run(lambda: store(site, user).duplicate(key)))


@router.put("/{key}/link")
def share(key: str, site: Here, user: Member) -> forms.Saved:
    if site.people is None:
        raise HTTPException(404, "Links are for a class server: see jostle serve.")
    return _summary(store(site, user).share(key, True))


def _end_guests(site: Site, key: str) -> None:
    reason = "The link to this experiment has been revoked."
    site.sessions.end_those(
        lambda principal: principal.user is None and principal.experiment == key, reason
    )


@router.delete("/{key}/link")
async def revoke(key: str, site: Here, user: Member) -> forms.Saved:
    kept = await asyncio.to_thread(lambda: store(site, user).share(key, False))
    _end_guests(site, key)
    return _summary(kept)


@router.delete("/{key}", status_code=204)
async def delete(key: str, site: Here, user: Member) -> None:
    await asyncio.to_thread(lambda: store(site, user).delete(key))
    _end_guests(site, key)
