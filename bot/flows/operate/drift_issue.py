"""Keeps one issue about an app's drift."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bot.adapters.github.connection import Gone, Locked, Refused
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.drifts import Drifts
from bot.adapters.store.proposals import Proposals
from bot.core.approval.holds import hold_of
from bot.core.deploy.drift import Drift
from bot.core.report import drift as report
from bot.core.spec.catalog import AppEnv
from bot.flows.approval.gate import Gate
from bot.flows.approval.showings import Showings
from bot.flows.commenter import Commenter
from bot.flows.ports.github import Comments
from bot.flows.ports.locks import Exclusively
from bot.flows.slack.notices import Notifier
from bot.runtime.clock import Clock
from bot.runtime.logs import log


@dataclass(frozen=True)
class DriftIssue:
    github: Comments
    deploys: Deploys
    drifts: Drifts
    proposals: Proposals
    showings: Showings
    clock: Clock
    exclusively: Exclusively
    gate: Gate
    commenter: Commenter
    notifier: Notifier

    def publish(self, unit: AppEnv) -> None:
        with self.exclusively(f"drift {unit}"):
            drift = self.drifts.latest(unit)
            if drift is None:
                return
            is_new = not drift.is_reported and self._is_unposted(drift)
            try:
                drift = self._show(drift)
            except Refused as error:  # as with issues turned off; the dashboard and Slack still tell
                log.warning("the drift could not be reported on GitHub", cause=str(error))
                if drift.hold_id:
                    self.showings.record_off_github(drift.hold_id, int(self.clock.now()))
            self.drifts.save(replace(drift, is_reported=True))
        if is_new:
            self.notifier.drift_found(drift)

    def open_for_missing_state(self, unit: AppEnv) -> int | None:
        try:
            return self.github.open_issue(*report.missing_state_issue(unit))
        except Refused as error:
            log.warning("the missing state could not be reported on GitHub", cause=str(error))
            return None

    def say_skipped(self, unit: AppEnv, issue: int, reason: str) -> None:
        with suppress(Gone, Locked):
            self.commenter.show(issue, report.SKIPPED_MARKER, report.skipped(unit, reason), always=True)

    def is_lost(self, drift: Drift) -> bool:
        """Whether the drift has outlived its issue."""
        return bool(drift.plan.changes) and drift.issue is not None and not self.github.has_thread(drift.issue)

    def _show(self, drift: Drift) -> Drift:
        if (drift.plan.changes and not drift.is_reported) or self.is_lost(drift):
            # By its title, so that an issue which someone closed too early gets a successor.
            drift = self.drifts.save(replace(drift, issue=self.github.open_issue(*report.issue(drift))))
        if drift.issue is None:
            return drift
        standing = self.gate.hold_standing(hold_of(drift.hold_id))[1] if drift.hold_id else None
        body = report.comment(drift, standing, self.deploys.latest(drift.unit))
        unshown = [drift.hold_id] if drift.hold_id and self.showings.is_owed(drift.issue, drift.hold_id) else []
        posted = self.commenter.show(drift.issue, report.MARKER, body, always=bool(unshown))
        if posted and unshown:
            self.showings.record(drift.issue, unshown, posted)
        if drift.is_clean:
            self.github.close_issue(drift.issue)
        return drift

    def _is_unposted(self, drift: Drift) -> bool:
        return drift.hold_id is not None and not self.proposals.get(drift.hold_id).posted_at
