"""The audit trail. The database refuses to change or delete an entry."""

import json
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from bot.adapters.store.records import Rows
from bot.adapters.store.tables import audit
from bot.core.times import iso_time
from bot.runtime.scrubbing import scrub_values

_PAGE = 1000
# Who did what, and where. Nobody can drop out of the trail by choosing a name that looks like a token.
_EXACT_KEYS = frozenset({"event", "repository", "app", "env", "by", "of", "approvers", "rollback_by", "source"})


class Audit(Rows):
    """Takes no claim: what happened is recorded even by a worker that has lost its job."""

    def __init__(self, engine: sa.Engine, repository: str | None = None) -> None:
        super().__init__(engine)
        self._repository = repository

    def entry(self, event: str, **facts: object) -> sa.Executable:
        """To be written in one transaction with what it tells of."""
        body = {"event": event, "repository": self._repository, **facts}
        text = json.dumps(scrub_values(body, _EXACT_KEYS))
        spoken_of = facts.get("deploy") if "by" in facts else None  # for the dashboard, to say who asked for what
        return audit.insert().values(at=int(time.time()), body=text, deploy_id=spoken_of)

    def record(self, event: str, **facts: object) -> None:
        self._write(self.entry(event, **facts))

    def entries(self, since: int = 0) -> Iterator[dict[str, Any]]:
        """Oldest first."""
        query, last = sa.select(audit).where(audit.c.at >= since).order_by(audit.c.id).limit(_PAGE), 0
        while rows := self._rows(query.where(audit.c.id > last)):
            for row in rows:
                yield {"id": row.id, "at": iso_time(row.at), **json.loads(row.body)}
            last = rows[-1].id
