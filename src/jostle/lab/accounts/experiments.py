"""Saved experiments. Every query here names the owner, or else the secret of a link."""

import re
import secrets
import time

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, undefer

from jostle.core.errors import InputError
from jostle.lab.accounts.database import Database
from jostle.lab.accounts.forms import ChangedError, MissingError
from jostle.lab.accounts.tables import Experiment, User
from jostle.session.limits import MB, Limits

_LARGEST = 900 * MB  # Neither database takes a value of over 1 GB.


def _one(
    session: Session, key: str, *conditions: ColumnElement[bool], whole: bool = False
) -> Experiment:
    query = select(Experiment).where(*conditions).options(*[undefer(Experiment.state)] * whole)
    found = session.scalar(query) if re.fullmatch(r"[\w-]{1,32}", key, re.ASCII) else None
    if found is None:
        raise MissingError
    return found


def by_link(database: Database, link: str) -> Experiment:
    with database.reading() as session:
        return _one(session, link, Experiment.link == link, whole=True)


class ExperimentStore:
    """One user's experiments."""

    def __init__(self, database: Database, user: int, limits: Limits) -> None:
        self._database, self._user, self._limits = database, user, limits
        self._owned = Experiment.user_id == user

    def _find(self, session: Session, key: str, whole: bool = False) -> Experiment:
        return _one(session, key, self._owned, Experiment.id == key, whole=whole)

    def _to_change(self, session: Session, key: str, version: str) -> Experiment:
        found = self._find(session, key)
        session.refresh(found, with_for_update=True)
        if found.version != version:
            raise ChangedError(found.title)
        return found

    def all(self) -> list[Experiment]:
        with self._database.reading() as session:
            return list(
                session.scalars(
                    select(Experiment).where(self._owned).order_by(Experiment.saved.desc())
                )
            )

    def whole(self, key: str) -> Experiment:
        with self._database.reading() as session:
            return self._find(session, key, whole=True)

    def thumbnail(self, key: str) -> bytes:
        with self._database.reading() as session:
            return self._find(session, key).thumbnail

    def save(
        self,
        title: str,
        notes: str,
        state: bytes,
        thumbnail: bytes,
        replaces: str | None = None,
        version: str = "",
    ) -> Experiment:
        size, limits = len(state) + len(thumbnail), self._limits
        if size > _LARGEST:
            raise InputError(
                f"An experiment may be up to {_LARGEST // MB} MB. Save it as an .npz file."
            )
        with self._database.writing() as session:
            # Locked, so that saves made at once can't pass the limit together.
            if session.get(User, self._user, with_for_update=True) is None:
                raise MissingError
            kept = Experiment(id=secrets.token_urlsafe(12), user_id=self._user, link=None)
            kept = kept if replaces is None else self._to_change(session, replaces, version)
            totals = select(func.count(), func.coalesce(func.sum(Experiment.size), 0))
            count, used = session.execute(totals.where(self._owned, Experiment.id != kept.id)).one()
            if count >= limits.experiments:
                raise InputError(f"You have {count} experiments, which is the limit. Delete some.")
            if used + size > limits.stored:
                raise InputError(
                    f"This takes {size / MB:.1f} MB, and you have used {used / MB:.1f} of your "
                    f"{limits.stored / MB:g}. Delete some experiments."
                )
            kept.title, kept.notes, kept.state, kept.thumbnail = title, notes, state, thumbnail
            kept.saved, kept.size = time.time(), size
            session.add(kept)
        return kept

    def duplicate(self, key: str) -> Experiment:
        source = self.whole(key)
        return self.save(
            f"{source.title[:190]} (copy)", source.notes, source.state, self.thumbnail(key)
        )

    def describe(self, key: str, title: str, notes: str, version: str) -> Experiment:
        with self._database.writing() as session:
            found = self._to_change(session, key, version)
            found.title, found.notes = title, notes
        return found

    def share(self, key: str, shared: bool) -> Experiment:
        with self._database.writing() as session:
            found = self._find(session, key)
            found.link = (found.link or secrets.token_urlsafe(18)) if shared else None
        return found

    def delete(self, key: str) -> None:
        with self._database.writing() as session:
            session.delete(self._find(session, key))
