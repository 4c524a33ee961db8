"""Which accounts are teachers', and the reports that pupils hand in."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for name in ("teacher", "from_format_1"):
        op.add_column(
            "users", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.execute(
        sa.table("users", sa.column("from_format_1")).update().values(from_format_1=sa.true())
    )
    experiment = sa.ForeignKey(
        "experiments.id", name="fk_reports_experiment_id", ondelete="CASCADE"
    )
    user = sa.ForeignKey("users.id", name="fk_reports_user_id", ondelete="SET NULL")
    op.create_table(
        "reports",
        sa.Column("id", sa.String(32)),
        sa.Column("experiment_id", sa.String(32), experiment, nullable=False, index=True),
        sa.Column("user_id", sa.Integer, user, index=True),
        sa.Column("notebook", sa.String(32), nullable=False),
        sa.Column("handed_in", sa.Double, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reports"),
    )
