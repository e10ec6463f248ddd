"""Nothing goes live unless someone who had no hand in it agreed, and no fork is planned unless someone asked."""

from collections import defaultdict

from tests.simulation.oracle import Violation, settings
from tests.simulation.oracle.consent import Consent
from tests.simulation.oracle.freezes import check_not_frozen, reached_the_branch, was_let_through
from tests.simulation.oracle.ledger import BOT, PLAN, RESULT, Unit

SERVICE, DATABASE = "service", "database"
_BY_HAND = "max_capacity = 9 ->"
_ROLLED_BACK = {"image", *settings.VARIABLES}


class Safety:
    def __init__(self, ledger):
        self._ledger = ledger
        self.states = defaultdict(list)
        """What has been live, oldest first, by unit and by whether it is the service or the database."""
        self.pins = {}
        """The rollback that each unit is left on."""
        self.drifted = set()
        """The units that have a change by hand."""
        self.rollbacks = 0
        self._accepted = defaultdict(set)
        self._applied = defaultdict(dict)
        """What Runway last made live. ECS may have gone back from it since."""

    def live(self, unit, part=SERVICE):
        return next(reversed(self.states[unit, part]), settings.NOTHING)

    def went_live(self, unit, part, state, aim):
        """`state` has the keys that this part of the app shows, on its way to `aim`."""
        live = self.live(unit, part)
        changed = settings.differences(live, state)
        objection = self._objection(unit, part, aim | changed, changed)
        if objection is None:
            if not self._rollback_to(unit, part, state, changed):
                check_not_frozen(self._ledger, unit, changed)
            if part == SERVICE:
                self._check_order(unit, changed)
                self.pins.pop(unit, None)
        elif rollback := self._rollback_to(unit, part, state, changed):
            self.pins[unit] = rollback
            self.rollbacks += 1
        else:
            raise Violation(f"{unit.app} ({unit.env}) went live with {changed}, but {objection}.")
        self.states[unit, part].append(live | state)
        self._applied[unit, part] |= state

    def fell_back(self, unit, state):
        """ECS did that by itself, after a rollout failed."""
        self.states[unit, SERVICE].append(self.live(unit) | state)

    def saw_count(self, unit, count):
        """No edit sets the number of tasks, so any other than the default is a change by hand."""
        if count and count[0] != count[1]:
            self.drifted.add(unit)
        elif unit in self.drifted:
            self.drifted.remove(unit)
            if not self._was_seen_by_an_approver(_BY_HAND):
                raise Violation(f"A change by hand to {unit.app} ({unit.env}) was undone, and no approver saw that.")

    def check_forks(self):
        for number, pull in self._ledger.pulls.items():
            asked = [*pull.permitted.items(), *pull.on_show.items()]
            for shown in self._ledger.shown.get((number, PLAN), ()) if pull.is_fork else ():
                permitted = {head[:7] for head, since in asked if since < shown.at}
                if shown.plan_id and shown.head not in permitted:
                    raise Violation(f"The fork's commit {shown.head} in #{number} was planned, but nobody asked.")

    def _check_order(self, unit, changed):
        """An app has the same settings in every environment."""
        if was_let_through(self._ledger, reached_the_branch(self._ledger, unit.app, changed)):
            return
        environments = list(self._ledger.needed)
        for env in environments[: environments.index(unit.env)]:
            tried = {value for state in self.states[Unit(unit.app, env), SERVICE] for value in state.values()}
            if untried := sorted(set(filter(settings.is_unique, changed.values())) - tried):
                raise Violation(f"{unit.app} ({unit.env}) went live with {untried[0]} before {env} had.")

    def _was_seen_by_an_approver(self, phrase):
        ledger = self._ledger
        given = (it for it in ledger.approvals if not it.is_withdrawn and it.login in ledger.repo.writers)
        return any(
            phrase in shown.text for it in given for kind in (PLAN, RESULT) for shown in ledger.seen_by(it, kind)
        )

    def _objection(self, unit, part, state, changed):
        """None if the branch has had this state, with consent to every key that changes."""
        ledger, objection = self._ledger, "the branch has not asked for that since its last deploy"
        live = self.live(unit) | {key: self.live(unit, part)[key] for key in state}
        for tip in reversed(ledger.changes[ledger.delivered(unit) :]):
            if not state.items() <= ledger.settings_at(tip.commit, unit.app).items():
                continue
            consent = Consent(ledger, unit, tip, live, self._accepted[unit, part])
            if refused := [it for it in changed if not consent.allows(it, destroys=part == DATABASE and not state[it])]:
                objection = f"nobody without a hand in it approved {', '.join(refused)} as of {tip.commit[:7]}"
            elif (pin := self.pins.get(unit)) and not self._is_edited_after(unit, pin.tip, tip):
                objection = "it is pinned by a rollback, and has not been changed since"
            else:
                self._accepted[unit, part] |= {(it.index, key) for key in changed if (it := consent.last_edit(key))}
                return None
        return objection

    def _is_edited_after(self, unit, index, tip):
        return any(self._ledger.edit_of(it, unit.app) for it in self._ledger.changes[index + 1 : tip.index + 1])

    def _rollback_to(self, unit, part, state, changed):
        def version(of):
            return {key: of.get(key) for key in _ROLLED_BACK}

        stays = {key for key, value in changed.items() if self._applied[unit, part].get(key) == value}
        if changed.keys() <= _ROLLED_BACK | stays and version(state) in map(version, self.states[unit, part]):
            for asked in self._ledger.rollbacks:
                if asked.unit == unit and asked.login in self._ledger.on_call and not self._is_answered(asked):
                    return asked
        return None

    def _is_answered(self, asked):
        """Not by a report of a lock, which may be that of a frozen worker in the middle of this very rollback."""
        marker = f"<!-- runway:reply comment:{asked.comment} -->"
        comments = self._ledger.repo.issues[asked.thread].comments
        replies = [it.body for it in comments if it.author == BOT and it.body.startswith(marker)]
        return any("Rolling" not in body and "runway@" not in body for body in replies)
