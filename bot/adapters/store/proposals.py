"""The plans that were put before people, and their approvals. A hold's have no thread number."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from bot.adapters.store.formats.proposals import dump_proposal, load_proposal
from bot.adapters.store.records import Records, matching
from bot.adapters.store.tables import approvals, proposal_apps, proposals, showings
from bot.core.approval.approvals import Approval, Proposal, Review
from bot.core.spec.catalog import AppEnv

_RECENT = 100
_IS_ABOUT_UNIT = proposals.c.id.in_(
    matching(proposal_apps, "app", "env").with_only_columns(proposal_apps.c.proposal_id)
)
_NEWEST = matching(proposals, "repository_id").order_by(proposals.c.id.desc()).limit(sa.bindparam("most"))
_OF_PULL = _NEWEST.filter_by(number=sa.bindparam("number"))
_HOLDS = _NEWEST.filter_by(number=None).where(_IS_ABOUT_UNIT)
_PULLS = matching(proposals, "repository_id").with_only_columns(proposals.c.number).where(_IS_ABOUT_UNIT).distinct()
_GIVEN = matching(approvals, "repository_id").order_by(approvals.c.at, approvals.c.review_id)
_GIVEN_TO_PULL = _GIVEN.filter_by(number=sa.bindparam("number"))
_GIVEN_TO_HOLD = _GIVEN.filter_by(proposal_id=sa.bindparam("proposal_id"))


class Proposals(Records):
    def add(self, number: int | None, proposal: Proposal) -> Proposal:
        def write(connection: sa.Connection) -> int:
            insert = proposals.insert().values(repository_id=self._id, number=number, body=dump_proposal(proposal))
            new_id: int = connection.execute(insert.returning(proposals.c.id)).scalar_one()
            if rows := [{**vars(plan.unit), "proposal_id": new_id} for plan in proposal.plans]:
                connection.execute(proposal_apps.insert(), rows)
            return new_id

        return replace(proposal, id=self._transact(write), posted_at=None)

    def amend(self, proposal: Proposal) -> None:
        """Only for what is not compared, and so not approved: `merged`, `base_tip` and `base_plans`."""
        self._write(proposals.update().filter_by(id=proposal.id).values(body=dump_proposal(proposal)))

    def mark_posted(self, proposal_id: int, at: int) -> None:
        self._write(proposals.update().filter_by(id=proposal_id, posted_at=None).values(posted_at=at))

    def save_showing(self, proposal_id: int, number: int, at: int, newest_comment_id: int | None) -> None:
        key = {"proposal_id": proposal_id, "number": number}
        self._upsert(showings, key, {"at": at, "newest_comment_id": newest_comment_id})

    def as_shown_on(self, number: int, posted: Sequence[Proposal]) -> list[Proposal]:
        """With that thread's times, and without those that only others have shown.

        Most of a pull request's plans have no such record, nor have an earlier release's holds. They stay as they are.
        """
        rows = self._rows(sa.select(showings).where(showings.c.proposal_id.in_([it.id for it in posted])))
        on_record = {row.proposal_id for row in rows}
        here = {row.proposal_id: row for row in rows if row.number == number}
        shown = []
        for proposal in posted:
            if row := here.get(proposal.id):
                shown.append(replace(proposal, posted_at=row.at, newest_comment_id=row.newest_comment_id))
            elif proposal.id not in on_record:
                shown.append(proposal)
        return shown

    def get(self, proposal_id: int) -> Proposal:
        return load_proposal(self._one(proposals, id=proposal_id))

    def latest(self, number: int) -> Proposal | None:
        return next(iter(self._newest(_OF_PULL, number=number, most=1)), None)

    def recent(self, number: int, most: int = _RECENT) -> list[Proposal]:
        """Oldest first."""
        return self._newest(_OF_PULL, number=number, most=most)

    def recent_holds(self, unit: AppEnv) -> list[Proposal]:
        return self._newest(_HOLDS, most=_RECENT, **vars(unit))

    def pulls_about(self, unit: AppEnv) -> set[int]:
        return {row.number for row in self._ours(_PULLS, **vars(unit)) if row.number is not None}

    def approve(self, source: str, number: int | None, approval: Approval, entry: sa.Executable | None = None) -> None:
        """The first binding of a review or comment is final."""
        values = vars(approval) | {"source": source, "repository_id": self._id, "number": number}
        del values["proposal"]
        values["proposal_id"] = approval.proposal.id if approval.proposal else None

        def write(connection: sa.Connection) -> None:
            connection.execute(approvals.insert().values(values))
            if entry is not None:
                connection.execute(entry)

        with suppress(IntegrityError):
            self._transact(write)

    def withdraw(self, number: int, review: Review) -> None:
        """Forgets that review's approval, and its giver's approvals by command."""
        theirs = approvals.delete().filter_by(repository_id=self._id, number=number, login=review.login)
        self._write(theirs.where(sa.or_(approvals.c.review_id.is_(None), approvals.c.review_id == review.id)))

    def approvals(self, number: int) -> list[Approval]:
        return self._approvals(_GIVEN_TO_PULL, number=number)

    def approvals_of_hold(self, proposal_id: int) -> list[Approval]:
        return self._approvals(_GIVEN_TO_HOLD, proposal_id=proposal_id)

    def _approvals(self, query: sa.Executable, **parameters: object) -> list[Approval]:
        rows = self._ours(query, **parameters)
        bound = {row.proposal_id: self.get(row.proposal_id) for row in rows if row.proposal_id}
        return [Approval(r.login, r.at, bound.get(r.proposal_id), r.review_id, r.destroy) for r in rows]

    def _newest(self, query: sa.Executable, **parameters: object) -> list[Proposal]:
        return [load_proposal(row) for row in reversed(self._ours(query, **parameters))]
