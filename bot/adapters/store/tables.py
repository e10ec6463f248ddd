"""The schema as it is now. A change here needs a migration; a test compares the two.

A `body` is JSON, in a format from `formats`.
"""

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()

keys = Table(
    "runway_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

threads = Table(
    "runway_threads",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head", Text, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("body", Text, nullable=False),
    Index("runway_threads_by_head", "repository_id", "head"),
)

comments = Table(
    "runway_comments",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("marker", Text, primary_key=True),
    Column("comment_id", BigInteger, nullable=False),
    Column("digest", Text, nullable=False),
)

checks = Table(
    "runway_checks",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("open_run_id", BigInteger),
    Column("digest", Text),
    Column("verdict", Text),
    Column("at", BigInteger),
)

proposals = Table(
    "runway_proposals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("number", Integer),
    Column("posted_at", BigInteger),
    Column("body", Text, nullable=False),
    Index("runway_proposals_by_thread", "repository_id", "number"),
)

proposal_apps = Table(
    "runway_proposal_apps",
    metadata,
    Column("app", Text, primary_key=True),
    Column("env", Text, primary_key=True),
    Column("proposal_id", Integer, ForeignKey(proposals.c.id), primary_key=True),
)

showings = Table(
    "runway_showings",
    metadata,
    Column("proposal_id", Integer, ForeignKey(proposals.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("newest_comment_id", BigInteger),
)

approvals = Table(
    "runway_approvals",
    metadata,
    Column("source", Text, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("number", Integer),
    Column("proposal_id", Integer, ForeignKey(proposals.c.id)),
    Column("login", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("review_id", BigInteger),
    Column("destroy", Boolean, nullable=False),
    Index("runway_approvals_by_thread", "repository_id", "number"),
)

branches = Table(
    "runway_branches",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("tip", Text, nullable=False),
)

deploys = Table(
    "runway_deploys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("app", Text, nullable=False),
    Column("env", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("requested", Boolean, nullable=False),
    Column("body", Text, nullable=False),
    Index("runway_deploys_by_app", "repository_id", "app", "env"),
    Index("runway_deploys_by_status", "repository_id", "app", "env", "status", "id"),
)

deploy_briefs = Table(
    "runway_deploy_briefs",
    metadata,
    Column("deploy_id", Integer, ForeignKey(deploys.c.id, ondelete="CASCADE"), primary_key=True),
    Column("status", Text, nullable=False),
    Column("body", Text, nullable=False),
)
"""Each deploy without Terraform's changes, for pages that list many. One whose status is behind is not used."""

deploy_threads = Table(
    "runway_deploy_threads",
    metadata,
    Column("deploy_id", Integer, ForeignKey(deploys.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("reported_status", Text),
    Index("runway_deploy_threads_by_number", "number"),
)

applies = Table(
    "runway_applies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("deploy_id", Integer, ForeignKey(deploys.c.id)),  # a preview's has none
    Column("target", Text, nullable=False),
    Column("state_key", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("ended_at", BigInteger),
    Column("body", Text),
    Index("runway_applies_by_state", "target", "state_key"),
)

deployments = Table(
    "runway_deployments",
    metadata,
    Column("deploy_id", Integer, ForeignKey(deploys.c.id), primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("github_id", BigInteger),
    Column("state", Text),
    Column("is_final", Boolean, nullable=False),
    Index("runway_deployments_to_post", "repository_id", "is_final"),
)

pushes = Table(
    "runway_pushes",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("before", Text, primary_key=True),
    Column("after", Text, primary_key=True),
    Column("actor", Text, primary_key=True),
    Column("changes_an_app", Boolean),
)

unknowns = Table(
    "runway_unknowns",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
)

workers = Table(
    "runway_workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("beat_at", Float, nullable=False),
)

claims = Table(
    "runway_claims",
    metadata,
    Column("key", Text, primary_key=True),
    Column("token", Text, nullable=False),
    Column("worker", Text, nullable=False),
)

commands = Table(
    "runway_commands",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("source", Text, nullable=False, unique=True),
    Column("login", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Index("runway_commands_by_login", "repository_id", "login", "at"),
)

audit = Table(
    "runway_audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("deploy_id", Integer),
    Index("runway_audit_by_deploy", "deploy_id"),
)

drifts = Table(
    "runway_drifts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("app", Text, nullable=False),
    Column("env", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index("runway_drifts_by_app", "repository_id", "app", "env"),
)

runs = Table(
    "runway_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("commit", Text, nullable=False),
    Column("started_at", Float, nullable=False),
    Column("body", Text, nullable=False),
    Column("plans", Text),
    Index("runway_runs_by_repository", "repository_id", "started_at"),
    Index("runway_runs_by_commit", "commit"),
    Index("runway_runs_by_time", "started_at"),
)

run_subjects = Table(
    "runway_run_subjects",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("subject", Text, primary_key=True),
    Index("runway_run_subjects_by_subject", "subject"),
)

run_lines = Table(
    "runway_run_lines",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("level", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("seconds", Float),
)

sessions = Table(
    "runway_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires_at", BigInteger, nullable=False),
    Column("checked_at", Float, nullable=False),
    Column("body", Text, nullable=False),
)

notices = Table(
    "runway_notices",
    metadata,
    Column("key", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("due_at", Float),
    Column("text", Text, nullable=False),
    Index("runway_notices_due", "due_at"),
)

job_requests = Table(
    "runway_job_requests",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("is_answered", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

job_watches = Table(
    "runway_job_watches",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("app", Text, primary_key=True),
    Column("env", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

freezes = Table(
    "runway_freezes",
    metadata,
    Column("env", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("comment_id", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

handovers = Table(
    "runway_handovers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("lane", Text, nullable=False),
    Column("open_in", Text, unique=True),  # its lane while it is open, so that a lane has only one such
    Column("stage", Text, nullable=False),
    Column("body", Text, nullable=False),
)

previews = Table(
    "runway_previews",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("app", Text, primary_key=True),
    Column("env", Text, primary_key=True),
    Column("is_gone", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

plan_texts = Table(
    "runway_plan_texts",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("text", Text),
)
