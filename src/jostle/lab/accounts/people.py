"""Accounts, their passwords and their logins."""

import hashlib
import re
import secrets
import time
import unicodedata

from sqlalchemy import delete, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.lab.accounts.attempts import Attempts
from jostle.lab.accounts.database import Database
from jostle.lab.accounts.forms import JOINERS
from jostle.lab.accounts.tables import Login, Setting, User
from jostle.lab.live import Principal

LOGIN_SECONDS = 14 * 86_400
MOST_ACCOUNTS = 5000
_MOST_LOGINS = 20  # of one account; the oldest ends
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike


def _key(name: str) -> str:
    """Names that look alike are one name."""
    return " ".join(unicodedata.normalize("NFKC", re.sub(JOINERS, "", name)).casefold().split())


def _named(session: Session, name: str) -> User:
    if (user := session.scalar(select(User).where(User.key == _key(name)))) is None:
        raise InputError(f"There is no account named {name!r}.")
    return user


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _phrase() -> str:
    """Sixty bits that can be copied from a blackboard."""
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(3))


def _bare(code: str) -> bytes:
    return "".join(filter(str.isalnum, code.lower())).encode()


class People:
    def __init__(self, database: Database, invited: bool = True) -> None:
        self._argon2 = need("argon2", "server", "The class server")
        self._hasher = self._argon2.PasswordHasher()
        self._database, self._invited, self._attempts = database, invited, Attempts()
        self._decoy = self._hash(_phrase())

    def _hash(self, password: str) -> str:
        return str(self._hasher.hash(unicodedata.normalize("NFKC", password)))

    @property
    def invitation(self) -> str | None:
        if not self._invited:
            return None
        with self._database.reading() as session:
            setting = session.get(Setting, "invitation")
        return setting.value if setting else self.new_invitation()

    def new_invitation(self) -> str:
        with self._database.writing() as session:
            return session.merge(Setting(name="invitation", value=_phrase())).value

    def principal(self, token: str) -> Principal:
        with self._database.reading() as session:
            login = session.get(Login, _hashed(token)) if token else None
        return (
            Principal(login.user_id, login.token)
            if login and login.expires > time.time()
            else Principal(None)
        )

    def current(self, logins: set[str]) -> set[str]:
        unexpired = select(Login.token).where(Login.token.in_(logins), Login.expires > time.time())
        with self._database.reading() as session:
            return set(session.scalars(unexpired))

    def names(self) -> dict[int, str]:
        with self._database.reading() as session:
            return {user.id: user.name for user in session.scalars(select(User).order_by(User.key))}

    def account(self, user: int | None) -> User | None:
        with self._database.reading() as session:
            return None if user is None else session.get(User, user)

    def _name(self, user: int | None) -> str:
        return found.name if (found := self.account(user)) else ""

    def set_teacher(self, name: str, teacher: bool) -> None:
        with self._database.writing() as session:
            _named(session, name).teacher = teacher

    def _log_in(self, session: Session, user: int) -> str:
        token, now = secrets.token_urlsafe(32), time.time()
        own = select(Login.token).where(Login.user_id == user).order_by(Login.expires.desc())
        old = session.scalars(own.offset(_MOST_LOGINS - 1)).all()
        session.execute(delete(Login).where((Login.expires < now) | Login.token.in_(old)))
        session.add(Login(token=_hashed(token), user_id=user, expires=now + LOGIN_SECONDS))
        return token

    def sign_up(self, name: str, password: str, invitation: str) -> str:
        """Returns the token of a new login."""
        code = self.invitation
        if code and not secrets.compare_digest(_bare(invitation), _bare(code)):
            raise InputError("That is not the invitation code. Ask whoever runs this server.")
        user = User(name=" ".join(name.split()), key=_key(name), password=self._hash(password))
        try:
            with self._database.writing() as session:
                if (session.scalar(select(func.count(User.id))) or 0) >= MOST_ACCOUNTS:
                    raise InputError(
                        f"This server has {MOST_ACCOUNTS:,} accounts, which is its limit."
                    )
                session.add(user)
                session.flush()
                return self._log_in(session, user.id)
        except IntegrityError:
            raise InputError("That name is taken. Choose another.") from None

    def _verified(self, name: str, password: str, address: str) -> User:
        with self._database.reading() as session:
            user = session.scalar(select(User).where(User.key == _key(name)))
        # Guesses count against one password, so a reset, by any process, lifts a lockout.
        target = f"{_key(name)} {user.password if user else ''}"
        self._attempts.begin(target, address)
        try:
            # An unknown name takes as long as a known one.
            self._hasher.verify(
                user.password if user else self._decoy, unicodedata.normalize("NFKC", password)
            )
        except (
            self._argon2.exceptions.VerificationError,
            self._argon2.exceptions.InvalidHashError,
        ):
            user = None
        if user is None:
            raise InputError("The name or the password is wrong.")
        self._attempts.succeeded(target, address)
        return user

    def sign_in(self, name: str, password: str, address: str) -> str:
        user = self._verified(name, password, address)
        with self._database.writing() as session:
            now = session.get(User, user.id, with_for_update=True)
            if now is None or now.password != user.password:
                raise InputError("The name or the password is wrong.")
            return self._log_in(session, user.id)

    def sign_out(self, login: str) -> None:
        with self._database.writing() as session:
            session.execute(delete(Login).where(Login.token == login))

    def _set_password(self, user: User, password: str, keeping: str = "") -> None:
        user.password = self._hash(password)
        with self._database.writing() as session:
            session.merge(user)
            session.flush()
            session.execute(delete(Login).where(Login.user_id == user.id, Login.token != keeping))

    def change_password(self, principal: Principal, old: str, new: str, address: str) -> None:
        """Every other login of the account ends."""
        name = self._name(principal.user)
        self._set_password(self._verified(name, old, address), new, keeping=principal.login)

    def reset_password(self, name: str) -> str:
        with self._database.reading() as session:
            user = _named(session, name)
        password = _phrase()
        self._set_password(user, password)
        return password

    def delete(self, user: int, password: str, address: str) -> None:
        """Its logins and experiments go with it."""
        self._verified(self._name(user), password, address)
        with self._database.writing() as session:
            session.execute(delete(User).where(User.id == user))
