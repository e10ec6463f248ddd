"""The body of a proposal. Its `id` and `posted_at` are columns."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import TypeAdapter

from bot.adapters.store.formats.body import BODIES_KEPT, Prose, Stored, read
from bot.adapters.store.formats.deploys import StoredPin
from bot.adapters.store.formats.plans import StoredAppPlan, StoredUnit
from bot.adapters.store.formats.verdicts import StoredProblem
from bot.core.approval.approvals import Proposal


class StoredProposal(Stored):
    version: Literal[1] = 1
    head: str
    base: str
    plans: list[StoredAppPlan]
    problems: list[StoredProblem]
    error: Prose | None
    awaits_permit: bool
    renames: tuple[tuple[str, str], ...]
    merged: list[StoredAppPlan]
    base_tip: str | None
    base_digests: list[tuple[StoredUnit, str]]
    base_plans: list[StoredAppPlan]
    pins: list[tuple[StoredUnit, StoredPin]]
    previous_id: int | None
    warnings: tuple[StoredProblem, ...] = ()
    brought_back: tuple[tuple[StoredUnit, tuple[str, ...]], ...] = ()

    @classmethod
    def from_domain(cls, proposal: Proposal) -> Self:
        return cls(
            head=proposal.head,
            base=proposal.base,
            plans=[StoredAppPlan.from_domain(it) for it in proposal.plans],
            problems=[StoredProblem.from_domain(it) for it in proposal.problems],
            error=proposal.error,
            awaits_permit=proposal.awaits_permit,
            renames=proposal.renames,
            merged=[StoredAppPlan.from_domain(it) for it in proposal.merged],
            base_tip=proposal.base_tip,
            base_digests=[(StoredUnit.from_domain(unit), digest) for unit, digest in proposal.base_digests],
            base_plans=[StoredAppPlan.from_domain(it) for it in proposal.base_plans],
            pins=[(StoredUnit.from_domain(unit), StoredPin.from_domain(pin)) for unit, pin in proposal.pins],
            previous_id=proposal.previous_id,
            warnings=tuple(StoredProblem.from_domain(it) for it in proposal.warnings),
            brought_back=tuple((StoredUnit.from_domain(unit), keys) for unit, keys in proposal.brought_back),
        )

    def to_domain(self) -> Proposal:
        return Proposal(
            head=self.head,
            base=self.base,
            plans=tuple(it.to_domain() for it in self.plans),
            problems=tuple(it.to_domain() for it in self.problems),
            error=self.error,
            awaits_permit=self.awaits_permit,
            renames=self.renames,
            merged=tuple(it.to_domain() for it in self.merged),
            base_tip=self.base_tip,
            base_digests=tuple((unit.to_domain(), digest) for unit, digest in self.base_digests),
            base_plans=tuple(it.to_domain() for it in self.base_plans),
            pins=tuple((unit.to_domain(), pin.to_domain()) for unit, pin in self.pins),
            previous_id=self.previous_id,
            warnings=tuple(it.to_domain() for it in self.warnings),
            brought_back=tuple((unit.to_domain(), keys) for unit, keys in self.brought_back),
        )


_PROPOSAL = TypeAdapter(StoredProposal)


def dump_proposal(proposal: Proposal) -> str:
    return StoredProposal.from_domain(proposal).model_dump_json()


def load_proposal(row: Any) -> Proposal:
    return _load(row.id, row.body, row.posted_at)


@lru_cache(BODIES_KEPT)
def _load(row_id: int, body: str, posted_at: int | None) -> Proposal:
    stored = read(_PROPOSAL, body, f"Row {row_id} of runway_proposals")
    return replace(stored.to_domain(), id=row_id, posted_at=posted_at)
