"""Whether people agreed to each key of an app, as the main branch had it at one moment."""

from tests.simulation.oracle import settings
from tests.simulation.oracle.ledger import PLAN, RESULT


class Consent:
    """It gives Runway the benefit of every doubt, so what it refuses is certainly wrong."""

    def __init__(self, ledger, unit, tip, live, accepted):
        """`accepted` has the index and key of each edit that has rightly gone live before."""
        self._ledger, self._unit, self._live, self._accepted = ledger, unit, live, accepted
        self._wanted = ledger.settings_at(tip.commit, unit.app)
        self._delivered = ledger.delivered(unit)
        self._undeployed = ledger.changes[self._delivered + 1 : tip.index + 1]
        self._tip, self._asking = tip, set()

    def last_edit(self, key):
        """None if that is deployed."""
        return next((it for it in reversed(self._undeployed) if key in self._edit_of(it)), None)

    def allows(self, key, *, destroys=False):
        last = self.last_edit(key)
        if last is None or (last.index, key) in self._accepted:
            return True
        if key in self._asking:
            return False
        self._asking.add(key)
        origins = [it for it in self._undeployed if self._edit_of(it).get(key, ()) == self._wanted[key]]
        is_allowed = any(self._has_approvers(key, origin, destroys) for origin in origins)
        self._asking.remove(key)
        return is_allowed

    def _has_approvers(self, key, origin, destroys):
        ledger, barred = self._ledger, self._ledger.hands_in(origin, self._unit.app)
        given = [
            approval
            for approval in ledger.approvals
            if not approval.is_withdrawn
            if approval.login in ledger.repo.writers and approval.login not in barred
            if not approval.login.endswith("[bot]")
            if self._is_of_a_hold(approval, key, origin) or self._is_of_a_plan(approval, key, origin)
        ]
        if len({approval.login for approval in given}) < ledger.needed[self._unit.env]:
            return False
        if destroys and not any(approval.destroy for approval in given):
            return False
        # What was taken back of the same change, before any of it went live, needs consent too.
        undone = [other for other, value in self._edit_of(origin).items() if self._wanted[other] != value]
        return all(other == "typo" or other in self._asking or self.allows(other) for other in undone)

    def _is_of_a_hold(self, approval, key, origin):
        if approval.how not in ("approve", "apply"):
            return False
        for shown in self._ledger.seen_by(approval, RESULT):
            commit, result = shown.results.get(self._unit, ("", ""))
            held = self._ledger.changes_at(commit)[-1]
            state = self._ledger.settings_at(held.commit, self._unit.app)
            is_begun = state[key] == self._wanted[key] and self._has_failed_since(approval, commit)
            if result.startswith("Held") and held.index >= origin.index and (state == self._wanted or is_begun):
                return True
        return False

    def _has_failed_since(self, approval, commit):
        """Then part of the hold may be in AWS, and a later deploy only finishes it."""
        later = (it for it in self._ledger.shown[approval.thread, RESULT] if it.at > approval.at)
        return any(it.results.get(self._unit) == (commit, "Failed") for it in later)

    def _is_of_a_plan(self, approval, key, origin):
        merge = next((it for it in self._undeployed if it.pull == approval.thread), None)
        if approval.how == "apply" or merge is None or merge.index < origin.index:
            return False
        pull = self._ledger.pulls[approval.thread]
        if pull.objectors:
            return False
        for shown in self._ledger.seen_by(approval, PLAN):
            for head in (head for head in pull.heads if head[:7] == shown.head):
                edit = self._edit_as_shown(head, shown, merge)
                if self._shows(shown, head, key, origin) and self._is_whole(edit, head, merge):
                    return True
        return False

    def _shows(self, shown, head, key, origin):
        value = self._wanted[key]
        if settings.is_unique(value) and value != self._live[key]:
            return value in shown.text
        return self._ledger.settings_at(head, self._unit.app)[key] == value or origin.at <= shown.at

    def _edit_as_shown(self, head, shown, merge):
        """Less what the base had come to by itself."""
        ledger, app = self._ledger, self._unit.app
        bases = [it for it in ledger.changes[: merge.index] if it.at <= shown.at]
        fork = ledger.objects.merge_base(bases[-1].commit, head)
        edit = settings.differences(ledger.settings_at(fork, app), ledger.settings_at(head, app))
        since = [ledger.settings_at(it.commit, app) for it in bases if not self._is_in(it, head)]
        return {key: value for key, value in edit.items() if all(base[key] != value for base in since)}

    def _is_whole(self, edit, head, merge):
        """Each key is still as it was approved, or someone else's approved change has set it since."""
        for key in (key for key, value in edit.items() if self._wanted[key] != value):
            changes = reversed(self._ledger.changes[: self._tip.index + 1])
            last = next((it for it in changes if key in self._edit_of(it) or self._asks_again(it, key, merge)), None)
            if last is None or self._is_in(last, head) or last is merge or not self.allows(key):
                return False
        return True

    def _asks_again(self, change, key, merge):
        """Whether another pull request set the key as it is wanted, though the branch had come to that by its merge."""
        if change.pull is None or change is merge:
            return False
        ledger, app = self._ledger, self._unit.app
        head = ledger.pulls[change.pull].heads[-1]
        fork = ledger.objects.merge_base(change.before, head)
        edit = settings.differences(ledger.settings_at(fork, app), ledger.settings_at(head, app))
        return edit.get(key, ()) == self._wanted[key]

    def _is_in(self, change, head):
        """Whether the pull request was written on top of that change. A rewind leads to a commit that it has."""
        commits = self._ledger.objects.commits
        return change.commit in commits[head].ancestors and change == self._ledger.changes_at(change.commit)[0]

    def _edit_of(self, change):
        return self._ledger.edit_of(change, self._unit.app)
