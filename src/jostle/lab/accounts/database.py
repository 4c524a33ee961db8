"""Opens a SQLite or PostgreSQL database, and brings its tables up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session

from jostle.core.cache import data_folder
from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.lab.accounts.forms import UnavailableError
from jostle.lab.accounts.tables import User

_WHICH = "Give the --database that jostle serve is given."
_log = logging.getLogger(__name__)


def _in_data_folder(name: str) -> URL:
    return URL.create("sqlite", database=str(data_folder() / name))


def _sqlite(url: URL, create: bool) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise InputError("Give the SQLite database a file, as in sqlite:///class.sqlite3.")
    path = Path(url.database or "").expanduser()
    if not path.exists():
        if not create:
            raise InputError(f"There is no database at {path}. {_WHICH}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    engine = create_engine(url.set(database=str(path)), connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # Transactions begin below, those that alter tables too.
        for setting in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "secure_delete=ON",
        ):
            connection.execute(f"PRAGMA {setting}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that reads first and writes later could not wait for the lock.
        reading = connection.get_execution_options().get("only_reading")
        connection.exec_driver_sql("BEGIN" if reading else "BEGIN IMMEDIATE")

    return engine


def _reason(error: DBAPIError | OSError) -> str:
    text = error.strerror if isinstance(error, OSError) else str(error.orig)
    return (text or "").strip().partition("\n")[0].rstrip(".")


def _unavailable(error: Exception) -> UnavailableError:
    """Its reason names hosts and files, so only the operator reads it."""
    _log.warning(
        "The database failed: %s", _reason(error) if isinstance(error, DBAPIError) else error
    )
    return UnavailableError()


class Database:
    def __init__(self, url: URL, create: bool = True) -> None:
        self.shown = shown = url.set(query={}).render_as_string(hide_password=True)
        try:
            if url.get_backend_name() == "sqlite":
                self._engine = _sqlite(url, create)
            else:
                need("psycopg", "server", "PostgreSQL")
                address = url.set(drivername="postgresql+psycopg")
                self._engine = create_engine(
                    address, pool_pre_ping=True, connect_args={"connect_timeout": 10}
                )
            self._engine.hide_parameters = True  # They hold hashes and tokens.
            with self._engine.begin() as connection:
                self.is_new = not inspect(connection).has_table("alembic_version")
                if self.is_new and not create:
                    raise InputError(f"The database {shown} holds no class. {_WHICH}")
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", f"{__package__}:migrations")
                command.upgrade(config, "head")
        except (DBAPIError, OSError) as error:
            raise InputError(f"Can't open the database {shown}: {_reason(error)}.") from None
        except CommandError:
            raise InputError(
                f"The database {shown} is from a newer jostle. Upgrade to use it."
            ) from None
        self._reader = self._engine.execution_options(only_reading=True)

    @classmethod
    def for_one_person(cls) -> Self:
        database = cls(_in_data_folder("experiments.sqlite3"))
        with database.writing() as session:
            session.merge(User(id=0, name="", key="", password=""))
        return database

    @classmethod
    def for_a_class(cls, address: str | None, create: bool = True) -> Self:
        try:
            url = _in_data_folder("class.sqlite3") if address is None else make_url(address)
            if url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
                raise ArgumentError
        except (ArgumentError, ValueError):
            raise InputError(
                "--database takes sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        return cls(url, create)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        try:
            with Session(self._reader) as session:
                yield session
        except (OperationalError, InterfaceError, PoolTimeoutError) as error:
            raise _unavailable(error) from None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """What the block did is on the disk when it ends."""
        try:
            with Session(self._engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (InterfaceError, PoolTimeoutError) as error:
            raise _unavailable(error) from None
        except OperationalError as error:
            if error.connection_invalidated or error.statement is None:
                raise _unavailable(error) from None
            raise InputError(f"The database could not be written: {_reason(error)}.") from None

    def close(self) -> None:
        self._engine.dispose()
