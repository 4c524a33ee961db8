"""Reports that pupils hand in by a link, for its owner alone to read."""

import secrets
import time

from sqlalchemy import func, select

from jostle.core.errors import InputError
from jostle.files import marking
from jostle.lab.accounts.database import Database
from jostle.lab.accounts.tables import Experiment, Report, User
from jostle.session.limits import MB

MOST, LARGEST = 1000, 50 * MB  # for one link


def hand_in(database: Database, link: str, user: int | None, report: marking.Report) -> None:
    """It replaces an earlier state of the same notebook, from the same account or from a guest."""
    data = report.model_dump_json()
    with database.writing() as session:
        key = session.scalar(select(Experiment.id).where(Experiment.link == link).with_for_update())
        if key is None:
            raise InputError("This lesson's link has been revoked. Download the report instead.")
        own = Report.experiment_id == key
        mine = (Report.user_id == user) | Report.user_id.is_(None)
        same = select(Report).where(own, mine, Report.notebook == report.notebook.id)
        earlier = (
            each
            for each in session.scalars(same.order_by(Report.handed_in.desc())).all()
            if report.notebook.supersedes(marking.Report.model_validate_json(each.data).notebook)
        )
        kept = next(earlier, None) or Report(id=secrets.token_urlsafe(12), experiment_id=key)
        totals = select(func.count(), func.coalesce(func.sum(func.length(Report.data)), 0))
        count, size = session.execute(totals.where(own, Report.id != kept.id)).one()
        if count >= MOST or size + len(data) > LARGEST:
            raise InputError(
                "This link has all the reports that it can hold. Download yours instead."
            )
        kept.user_id, kept.notebook, kept.data = user, report.notebook.id, data
        kept.handed_in = time.time()
        session.add(kept)


def counts(database: Database, owner: int) -> dict[str, int]:
    query = select(Experiment.id, func.count()).join(Report).where(Experiment.user_id == owner)
    with database.reading() as session:
        return dict(session.execute(query.group_by(Experiment.id)).all())


def of(database: Database, experiment: str, only: str | None = None) -> list[tuple[Report, str]]:
    """Each with its account's name. The caller has found that experiment among its owner's."""
    query = select(Report, User.name).outerjoin(User).where(Report.experiment_id == experiment)
    with database.reading() as session:
        found = session.execute(query if only is None else query.where(Report.id == only))
        return [(report, name or "") for report, name in found]


def delete(database: Database, report: Report) -> None:
    with database.writing() as session:
        session.delete(session.merge(report))
