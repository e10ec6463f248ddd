"""Which comments may be older than a proposal that was posted in their second."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("runway_proposals", sa.Column("newest_comment_id", sa.BigInteger))
