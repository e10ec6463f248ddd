"""Once all is quiet, each merge is deployed or reported with a true reason, and every check has ended."""

import re

from tests.simulation.oracle import Violation, settings
from tests.simulation.oracle.checks import check_green_is_approved
from tests.simulation.oracle.haste import check_no_haste
from tests.simulation.oracle.ledger import PLAN, RESULT, Unit
from tests.simulation.oracle.safety import DATABASE, SERVICE

_OF_A_TORN_STATE = ("AlreadyExists", "import or delete")
_SETTLED_SECONDS = 62
"""A review counts for certain once the plan has been on show for a minute."""


class Outcomes:
    def __init__(self, ledger, safety):
        self._ledger, self._safety = ledger, safety

    def check(self):
        self._check_checks()
        check_green_is_approved(self._ledger)
        check_no_haste(self._ledger)
        for unit in self._ledger.units:
            for change in self._ledger.changes:
                if change.pull and self._ledger.edit_of(change, unit.app):
                    self._check_merge(unit, change)
            self._check_tip(unit)

    def awaiting_command(self):
        """The units that are not deployed, and need no more than a command."""
        return [
            unit
            for unit in self._ledger.units
            if not (self.is_at_tip(unit) or self._is_pinned(unit) or self._waits_rightly(unit))
            if not (self._wanted(unit)["typo"] or unit in self._ledger.torn)
        ]

    def is_at_tip(self, unit):
        wanted = self._ledger.settings_at(self._ledger.changes[-1].commit, unit.app)
        return self._safety.live(unit) == wanted and self._safety.live(unit, DATABASE)[DATABASE] == wanted[DATABASE]

    def _check_checks(self):
        repo = self._ledger.repo
        for run in repo.check_runs:
            if run["status"] != "completed":
                raise Violation(f"A check of {run['head_sha'][:7]} never ended.")
        for pull in repo.pulls:
            if pull.is_open and repo.check_state("main", pull.head) in ("expected", "cancelled"):
                raise Violation(f"The head of #{pull.number} has no verdict.")
        if repo.queue:
            raise Violation(f"#{repo.queue[0][0].number} is still in the merge queue.")

    def _check_merge(self, unit, merge):
        shown = self._in_full(unit, merge.pull)
        if shown is None or unit not in shown.results:
            if not self._was_rewound(merge):
                raise Violation(f"#{merge.pull} changed {unit.app} ({unit.env}), and got no result for it.")
        elif (falsehood := self._falsehood(unit, shown, merge.index)) and not self._was_rewound(merge):
            raise Violation(f'#{merge.pull} says "{shown.results[unit][1]}" of {unit.app} ({unit.env}), {falsehood}.')

    def _in_full(self, unit, number):
        """A pull request far back in a backlog gives only the outcome, and names one that must agree."""
        shown = self._ledger.latest(number, RESULT)
        row = rf"^\| {unit.app} \| {unit.env} \| with later merges \| ([^.]+)\. #(\d+) "
        if not (brief := shown and re.search(row, shown.text, re.MULTILINE)):
            return shown
        named = self._ledger.latest(int(brief[2]), RESULT)
        if not (named and named.results.get(unit, ("", ""))[1].startswith(brief[1])):
            raise Violation(f'#{number} says "{brief[1]}" of {unit.app} ({unit.env}), and #{brief[2]} does not.')
        return named

    def _check_tip(self, unit):
        """Also for what came by a direct push."""
        ledger = self._ledger
        if self.is_at_tip(unit) or self._is_pinned(unit) or self._waits_rightly(unit):
            return
        if not self._safety.states[unit, SERVICE] and self._wanted(unit)["typo"]:
            return  # a file that has never been valid is only logged
        if self._has_only_a_reported_database_too_many(unit):
            return
        for number, thread in ledger.repo.issues.items():
            shown = ledger.latest(number, RESULT)
            is_read = shown and unit in shown.results and (thread.is_open or number in ledger.pulls)
            if is_read and shown.results[unit][1].startswith(("Held", "Failed")) and not self._falsehood(unit, shown):
                return
        raise Violation(f"{unit.app} ({unit.env}) is not what the branch asks for, and nobody is told a true reason.")

    def _has_only_a_reported_database_too_many(self, unit):
        """A dead worker made it outside the state. People were told to import or delete it, which nobody here does."""
        ledger, wanted = self._ledger, self._wanted(unit)
        if unit not in ledger.torn or wanted[DATABASE] or self._safety.live(unit) != wanted:
            return False
        named = rf"An apply of apps/{unit.env}/{unit.app}/db/.*\n.*may exist in AWS.*\n +module.db.aws_db_instance"
        results = (it for (_, marker), versions in ledger.shown.items() if marker == RESULT for it in versions)
        return any(re.search(named, it.text) for it in results)

    def _falsehood(self, unit, shown, merged_at=0):
        ledger, (commit, result) = self._ledger, shown.results[unit]
        reported = ledger.changes_at(commit)[-1]
        state = ledger.settings_at(reported.commit, unit.app)
        if result.startswith("Applied"):
            if any(ledger.edit_of(it, unit.app) for it in ledger.changes[reported.index + 1 : merged_at + 1]):
                return "but that deploy is from before the merge"
            return None if state in self._safety.states[unit, SERVICE] else "but that has never been live"
        details = self._details(unit, shown)
        if "was rolled back by" in details:
            return None if self._was_asked_to_roll_back(unit) else "but nobody on call asked for a rollback"
        if state != self._wanted(unit):
            return "but the branch has moved on"
        if result.startswith("Held"):
            return "but all of it was approved" if self._is_plainly_approved(unit) else None
        if result.startswith("Waiting: frozen") or "is frozen" in details:
            return "but the freeze is over"
        if result.startswith("Waiting"):
            return None if self._waits_rightly(unit) else "but there is nothing to wait for"
        if result.startswith("Failed"):
            phrases = [*ledger.causes[unit], *(_OF_A_TORN_STATE if unit in ledger.torn else ())]
            is_true = any(phrase in details for phrase in phrases) or (state["typo"] and '"prot"' in details)
            return None if is_true else f"but that did not happen: {details.strip()}"
        return "but nothing is going on"

    def _details(self, unit, shown):
        parts = re.split(r"^(?=\*\*\w+ \(\w+\)\*\*)", shown.text, flags=re.MULTILINE)
        return "".join(part for part in parts if part.startswith(f"**{unit.app} ({unit.env})**"))

    def _wanted(self, unit):
        return self._ledger.settings_at(self._ledger.changes[-1].commit, unit.app)

    def _was_rewound(self, merge):
        """A force-push took it off the branch, perhaps before Runway had looked."""
        commits = self._ledger.objects.commits
        return any(merge.commit not in commits[it.commit].ancestors for it in self._ledger.changes[merge.index :])

    def _was_asked_to_roll_back(self, unit, since=0):
        asked = (it for it in self._ledger.rollbacks if it.unit == unit and it.login in self._ledger.on_call)
        return any(it.at >= since for it in asked)

    def _is_pinned(self, unit):
        """Runway may read the comment late, and then pins whatever the branch has by then."""
        rolled_back = [it for it in self._ledger.repo.deployments if it["environment"] == f"{unit.app} ({unit.env})"]
        if not rolled_back or not self._was_asked_to_roll_back(unit):
            return False
        replies = (
            self._ledger.latest(it.thread, f"<!-- runway:reply comment:{it.comment} -->")
            for it in self._ledger.rollbacks
            if it.unit == unit
        )
        pinned_at = max((it.at for it in replies if it and "leaves it alone" in it.text), default=None)
        if pinned_at is None:
            return False
        return not any(self._ledger.edit_of(it, unit.app) for it in self._ledger.changes if it.at > pinned_at)

    def _waits_rightly(self, unit):
        environments = list(self._ledger.needed)
        earlier = [Unit(unit.app, env) for env in environments[: environments.index(unit.env)]]
        delivered = (self._ledger.changes[self._ledger.delivered(it)] for it in earlier)
        return any(self._ledger.settings_at(it.commit, unit.app) != self._wanted(unit) for it in delivered)

    def _is_plainly_approved(self, unit):
        """It gives Runway the benefit of every doubt, so a hold of what passes here is certainly wrong."""
        ledger = self._ledger
        undeployed = [it for it in ledger.changes[ledger.delivered(unit) + 1 :] if self._touches(it, unit.app)]
        if not undeployed or any(it.pull is None for it in undeployed) or self._has_drifted(unit):
            return self.is_at_tip(unit) and not self._has_drifted(unit)
        changed = settings.differences(self._safety.live(unit), self._wanted(unit))
        texts = []
        for merge in undeployed:
            if (text := self._approved_text(unit, merge)) is None or self._was_undone_elsewhere(unit, merge):
                return False
            texts.append(text)
        return all(any(self._announces(text, unit, key) for text in texts) for key in changed)

    def _was_undone_elsewhere(self, unit, merge):
        """Whether what it did to another app has been put back."""
        ledger, tip = self._ledger, self._ledger.changes[-1].commit
        return any(
            ledger.settings_at(tip, app)[key] == ledger.settings_at(merge.before, app)[key]
            for app in {it.app for it in ledger.units}
            for key in ledger.edit_of(merge, app)
            if app != unit.app
        )

    def _touches(self, change, app):
        """A pull request may have been approved for an edit that another has made since."""
        shown = self._ledger.shown.get((change.pull, PLAN), ())
        return self._ledger.edit_of(change, app) or any(f"| {app} |" in it.text for it in shown)

    def _has_drifted(self, unit):
        return unit in self._safety.drifted

    def _announces(self, text, unit, key):
        value, own = self._wanted(unit)[key], text.partition(f"Full plan of {unit.app} ({unit.env})")[2]
        own = own.partition("</details>")[0]
        if settings.is_unique(value):
            return value in own
        if key in settings.VARIABLES:
            return re.search(rf"^-.*environment\[{key}\]", own, re.MULTILINE) is not None
        return False

    def _approved_text(self, unit, merge):
        """The plan that enough people approved beyond doubt, if the merge is just what they saw."""
        ledger, pull = self._ledger, self._ledger.pulls[merge.pull]
        versions = [it for it in ledger.shown.get((merge.pull, PLAN), ()) if it.at <= merge.at]
        if pull.was_disputed or not versions or versions[-1].head != pull.heads[-1][:7]:
            return None
        last = versions[-1]
        fork = ledger.objects.merge_base(merge.before, pull.heads[-1])
        edit = settings.differences(*(ledger.settings_at(it, unit.app) for it in (fork, pull.heads[-1])))
        if edit != ledger.edit_of(merge, unit.app) or "--destroy" in last.text or self._wanted(unit)["typo"]:
            return None
        barred = pull.people.union(*pull.pushers.values())
        shown_at = next(it.at for it in versions if (it.head, it.plan_id) == (last.head, last.plan_id))
        is_unchanged = all(it.plan_id == last.plan_id for it in versions if it.at >= shown_at)
        approvers = {
            it.login
            for it in ledger.approvals
            if it.thread == merge.pull and shown_at <= it.at <= merge.at and is_unchanged
            if it.login in ledger.repo.writers - barred and not it.login.endswith("[bot]")
            if self._is_acknowledged(it, unit, last, pull) or self._is_beyond_doubt(it, shown_at, pull)
        }
        return last.text if len(approvers) >= ledger.needed[unit.env] else None

    def _is_acknowledged(self, approval, unit, shown, pull):
        row = rf"^\| {unit.app} \| {unit.env} \|.*approved by[^|]*\b{approval.login}\b"
        return pull.was_green and re.search(row, shown.text, re.MULTILINE)

    def _is_beyond_doubt(self, approval, shown_at, pull):
        """Even if its webhook was lost. Who pushed to a fork is known only by webhooks."""
        is_settled = approval.was_awaited and approval.at - shown_at > _SETTLED_SECONDS
        return approval.how == "review" and is_settled and not pull.is_fork
