"""Users, their logins, their experiments, and the server's settings."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _owner(table: str) -> sa.Column[int]:
    key = sa.ForeignKey("users.id", name=f"fk_{table}_user_id", ondelete="CASCADE")
    return sa.Column("user_id", sa.Integer, key, nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.Integer),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "key", "password")),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("key", name="uq_users_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "logins",
        sa.Column("token", sa.String(64)),
        _owner("logins"),
        sa.Column("expires", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("token", name="pk_logins"),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.String(32)),
        _owner("experiments"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("title", "notes")),
        sa.Column("saved", sa.Double, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("link", sa.String(32)),
        # Last, so that SQLite reads the other columns without passing over them.
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("thumbnail", "state")),
        sa.PrimaryKeyConstraint("id", name="pk_experiments"),
        sa.UniqueConstraint("link", name="uq_experiments_link"),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.String(64)),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_settings"),
    )
