"""Reviews a pull request: plans it if need be, judges its approvals, and publishes the comment and the check."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.adapters.git.mirror import FetchFailed
from bot.adapters.github.connection import Throttled, Unavailable
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.proposals import Proposals
from bot.adapters.store.threads import Thread, Threads
from bot.core.approval import proposals
from bot.core.approval.approvals import Proposal
from bot.core.approval.layers import layers_below
from bot.core.deploy.operations import Status
from bot.core.deploy.stranded import stranded
from bot.core.events import PullEvent, PullRequest
from bot.core.report import review as report
from bot.core.report import stranded as stranded_report
from bot.core.spec.catalog import AppEnv
from bot.core.spec.platform import Platform
from bot.flows.commenter import Commenter
from bot.flows.job_control import JobControl
from bot.flows.jobs import BranchJob, CauseJob, ReviewJob, Scheduler
from bot.flows.lag import Lag, NotShownYet
from bot.flows.ports.github import Pulls
from bot.flows.preview.follow import PullPreviews
from bot.flows.review.check import RequiredCheck
from bot.flows.review.propose import Proposer
from bot.flows.review.publish import Publisher
from bot.runtime.logs import explain, log
from bot.runtime.process import Stopped

_UNREACHABLE = "GitHub could not be reached"


def _every(_unit: AppEnv) -> bool:
    return True


@dataclass(frozen=True)
class PullReview:
    platform: Platform
    github: Pulls
    threads: Threads
    proposals: Proposals
    deploys: Deploys
    scheduler: Scheduler
    control: JobControl
    proposer: Proposer
    publisher: Publisher
    check: RequiredCheck
    commenter: Commenter
    lag: Lag
    previews: PullPreviews

    def run(self, job: ReviewJob, *, permit: str | None = None, only: Callable[[AppEnv], bool] = _every) -> None:
        """`permit` is the commit of a fork that may be planned. A replan takes the apps outside `only` as they were."""
        self.scheduler.clear_news(job.repository, job.number)  # what is read next includes it
        if job.push and job.push not in self.threads.pushes(job.number):
            self.threads.save_push(job.number, job.push)
        pull = self._read(job)
        if pull is None:
            return
        thread = self._observe(pull, permit, job.event)
        self.previews.notice(pull)
        if not pull.is_open:
            if pull.merged_at and self.platform.environments_of(job.repository.full_name, pull.base):
                self._after_merge(job, pull)
            if pull.merged_at:
                self._say_what_is_stranded(job, pull)
            return
        is_routine = job.replan and job.quiet
        if self._has_platform_changed(job, thread):
            job, only = replace(job, replan=True, quiet=job.quiet or not job.replan), _every
        try:
            proposal = self._proposal(job, thread, only)
            thread = replace(thread, platform=self.platform.digest)
            self.publisher.publish(thread, proposal, always=job.replan and not job.quiet)
            self._review_layers_above(job, thread)
            if proposal.unexplained:
                self.scheduler.submit(CauseJob(job.repository, pull.number))
        except Throttled:
            raise  # the check stays pending, and the job comes back
        except Stopped:
            log.info("superseded")
            self.scheduler.submit(ReviewJob(job.repository, pull.number))  # in case that webhook was lost
        except NotShownYet:
            if not is_routine or self.control.remainder:
                self.check.suspend(pull.number)
            raise
        except (Unavailable, FetchFailed) as error:
            title = error.headline if isinstance(error, FetchFailed) else _UNREACHABLE
            self.check.finish(thread, report.failure(title, str(error)), settled=False)
            raise
        except Exception as error:
            self.check.finish(thread, report.failure("Internal error", explain(error)), settled=False)
            raise

    def _read(self, job: ReviewJob) -> PullRequest | None:
        """Raises NotShownYet while GitHub's reads are behind the job's webhook."""
        pull, known = self.github.pull(job.number), self.threads.get(job.number)
        if known and known.pull.merged_at and not (pull and pull.merged_at):
            return known.pull  # a merge is final, so this read came from a copy that is behind
        if job.event:
            self._await_event(job, job.event, pull)
        return pull or (replace(known.pull, is_open=False) if known else None)

    def _await_event(self, job: ReviewJob, event: PullEvent, pull: PullRequest | None) -> None:
        if pull and pull.is_open and event.review and not self._has_review(job.number, event):
            try:
                self.lag.allow_for(f"review {event.review}{' as dismissed' if event.is_dismissal else ''}")
            except NotShownYet:
                self.check.suspend(job.number)  # it may take an approval away
                raise
        if pull is None or event.is_ahead_of(pull, job.push):
            self.lag.allow_for(f"#{job.number} at {event.head} as of {event.updated_at}")

    def _has_review(self, number: int, event: PullEvent) -> bool:
        states = [review.state for review in self.github.reviews(number) if review.id == event.review]
        return "DISMISSED" in states if event.is_dismissal else bool(states)

    def _observe(self, pull: PullRequest, permit: str | None, event: PullEvent | None) -> Thread:
        before = self.threads.get(pull.number)
        if before and before.pull.is_same_change(pull):
            thread = replace(before, pull=pull)
        else:
            thread = Thread(pull, platform=before.platform if before else None)
        if pull.head in (permit, before and before.permit):
            thread = replace(thread, permit=pull.head)
        if event and event.is_opening and event.head == pull.head:
            thread = replace(thread, opened_with=pull.head)
        if thread != before:
            self.threads.save(replace(thread, settled=not pull.is_open))
        if before and before.pull.is_open and (before.pull.head != pull.head or not pull.is_open):
            self.check.leave(before.pull.head)
        return thread

    def _review_layers_above(self, job: ReviewJob, before: Thread) -> None:
        """Whether this one stands approved decides who can approve them."""
        after = self.threads.get(job.number)
        if after and after.verdict != before.verdict:
            pulls = [thread.pull for thread in self.threads.still_open()]
            for pull in pulls:
                if pull.stacked_on and after.pull in layers_below(pull, pulls):
                    self.scheduler.submit(ReviewJob(job.repository, pull.number))

    def _after_merge(self, job: ReviewJob, pull: PullRequest) -> None:
        """If GitHub was slow to say where the merge came from, it has been held as if nobody had approved it."""
        for latest in self.deploys.current():
            is_held_without_it = latest.status is Status.HELD and pull.number not in latest.threads
            if is_held_without_it and pull.number in self.proposals.pulls_about(latest.unit):
                self.deploys.request(latest)
        self.scheduler.submit(BranchJob(job.repository, pull.base))

    def _say_what_is_stranded(self, job: ReviewJob, pull: PullRequest) -> None:
        reasons = stranded(self.platform, job.repository.full_name, pull, self.proposals.recent(pull.number))
        for deploy in self.deploys.reported_on(pull.number) if reasons else ():
            reasons.pop(deploy.unit, None)  # the platform changed only after the merge
        if reasons:
            self.commenter.show(pull.number, stranded_report.MARKER, stranded_report.comment(reasons))

    def _has_platform_changed(self, job: ReviewJob, thread: Thread) -> bool:
        if thread.platform:
            return thread.platform != self.platform.digest
        last = self.proposals.latest(job.number)  # an earlier release planned it, or the plan was never published
        return last is not None and bool(stranded(self.platform, job.repository.full_name, thread.pull, [last]))

    def _proposal(self, job: ReviewJob, thread: Thread, only: Callable[[AppEnv], bool]) -> Proposal:
        pull, last = thread.pull, self.proposals.latest(thread.pull.number)
        current = last if last and (last.head, last.base) == (pull.head, pull.base) else None
        if current and not job.replan and not (current.awaits_permit and thread.permit == pull.head):
            return current

        def start_check() -> None:
            if not (job.quiet and current):
                self._start_check(thread)

        if last and last.head == pull.head and not job.quiet:
            start_check()  # at once: the check that is there may be green
        kept = [plan for plan in current.plans if not only(plan.unit)] if current else []
        proposal = self.proposer.propose(thread, kept, last.plans if last else (), start_check)
        if current and current.plans and not proposal.plans:
            self.proposer.require_unmerged(pull, current)
        if last and not job.replan:
            proposal = proposals.with_base_plans_of(last, proposal)
        proposal = self._record(pull.number, proposal, last)
        self.control.remainder = ReviewJob(job.repository, pull.number)
        return proposal

    def _start_check(self, thread: Thread) -> None:
        """The plans do not wait for this, and the commit may have a green check from before."""
        try:
            self.check.start(thread)
        except Unavailable as error:
            if not isinstance(error, Throttled):
                self.check.finish(thread, report.failure(_UNREACHABLE, str(error)), settled=False)
            raise

    def _record(self, number: int, proposal: Proposal, last: Proposal | None) -> Proposal:
        """A plan that is the same as the last stays that plan, with its approvals and the time when it was posted."""
        if last is None:
            return self.proposals.add(number, proposal)
        if not proposals.is_repeat_of(last, proposal):
            return self.proposals.add(number, replace(proposal, previous_id=proposals.compared_with(last, proposal)))
        amended = replace(last, merged=proposal.merged, base_plans=proposal.base_plans, warnings=proposal.warnings)
        amended = replace(amended, plans=proposal.plans)  # the same changes can cost more, after another's deploy
        self.proposals.amend(amended)
        return amended
