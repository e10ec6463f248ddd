"""When each thread first showed a proposal."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "runway_showings",
        sa.Column(
            "proposal_id", sa.Integer, sa.ForeignKey("runway_proposals.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("newest_comment_id", sa.BigInteger),
    )
