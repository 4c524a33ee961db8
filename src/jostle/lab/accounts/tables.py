"""The database's tables. A change here needs a migration."""

import hashlib

from sqlalchemy import BigInteger, Double, ForeignKey, LargeBinary, MetaData, String, Text, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    # Named constraints can be altered later, on SQLite too.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map = {str: Text, bytes: LargeBinary, float: Double}


class User(Base):
    __tablename__ = "users"
    __table_args__ = ({"sqlite_autoincrement": True},)  # so that no id is ever used twice
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # the name without its case
    password: Mapped[str]  # hashed
    teacher: Mapped[bool] = mapped_column(server_default=false())
    # Only these may take up the notebooks that 0.2.0 kept in a browser under their names.
    from_format_1: Mapped[bool] = mapped_column(server_default=false())


class Login(Base):
    __tablename__ = "logins"
    token: Mapped[str] = mapped_column(String(64), primary_key=True)  # hashed
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    expires: Mapped[float]


class Experiment(Base):
    __tablename__ = "experiments"
    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    title: Mapped[str]
    notes: Mapped[str]
    saved: Mapped[float]
    size: Mapped[int] = mapped_column(BigInteger)
    link: Mapped[str | None] = mapped_column(String(32), unique=True)
    thumbnail: Mapped[bytes] = mapped_column(deferred=True)
    state: Mapped[bytes] = mapped_column(deferred=True)  # an .npz

    @property
    def version(self) -> str:
        """Another after each save, and each change of its words."""
        return hashlib.sha256(repr((self.saved, self.title, self.notes)).encode()).hexdigest()[:16]


class Report(Base):
    __tablename__ = "reports"
    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), index=True
    )
    user_id: Mapped[int | None] = mapped_column(
        ForeignKey("users.id", ondelete="SET NULL"), index=True
    )
    notebook: Mapped[str] = mapped_column(String(32))  # its id
    handed_in: Mapped[float]
    data: Mapped[str]  # the JSON of a `marking.Report`


class Setting(Base):
    __tablename__ = "settings"
    name: Mapped[str] = mapped_column(String(64), primary_key=True)
    value: Mapped[str]
