"""The secret that keeps a machine's other users out of one person's lab, as in Jupyter."""

import secrets
from contextlib import suppress

from starlette.requests import HTTPConnection
from starlette.responses import Response

from jostle.core.cache import data_folder

LOCKED = (
    "This is only for whoever started the lab. Open the address that it printed, with its token."
)
_YEAR = 365 * 86_400


class Token:
    """It lasts from one start to the next, so that open tabs and bookmarks go on working."""

    def __init__(self) -> None:
        self.secret, path = secrets.token_hex(24), data_folder() / "token"
        with suppress(OSError):  # Then it lasts for this start alone.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            if len(kept := path.read_bytes().decode("ascii", "ignore")) == len(self.secret):
                self.secret = kept
            else:
                path.write_text(self.secret)
        self.cookie = f"jostle-lab-{self.secret[:6]}"
        self._tickets = set[str]()

    def ticket(self) -> str:
        """A token for one use. Other users can read the command that opens a browser."""
        self._tickets.add(ticket := secrets.token_hex(24))
        return ticket

    def admits(self, connection: HTTPConnection) -> bool:
        given = connection.cookies.get(self.cookie, ""), connection.query_params.get("token", "")
        return any(secrets.compare_digest(each.encode(), self.secret.encode()) for each in given)

    def remember(self, connection: HTTPConnection, response: Response) -> None:
        """If it came with the token or a ticket, the browser needn't bring one again."""
        ticket = connection.query_params.get("token", "")
        if ticket in self._tickets or self.admits(connection):
            self._tickets.discard(ticket)
            response.set_cookie(self.cookie, self.secret, _YEAR, httponly=True, samesite="lax")
