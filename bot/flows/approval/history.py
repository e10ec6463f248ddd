"""What a branch has gained since an app's last successful deploy: merged pull requests, and direct pushes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from bot.adapters.store.deploys import Deploys
from bot.adapters.store.proposals import Proposals
from bot.adapters.store.threads import Threads
from bot.core.approval.contributors import PushedChange
from bot.core.approval.pushes import is_unbroken, leading_to, round_trips
from bot.core.deploy.schedule import last_seen
from bot.core.events import NO_COMMIT, PullRequest, Push
from bot.core.spec.catalog import AppEnv, DesiredApp
from bot.flows.apps import Apps
from bot.flows.lag import Lag
from bot.flows.ports.git import Git
from bot.flows.ports.github import Pulls

# Each costs a call. Whatever is older, and is on no other record, counts as pushed by someone unknown.
_COMMITS_ASKED_ABOUT = 20


@dataclass(frozen=True)
class Span:
    """The part of a branch that an app's last successful deploy did not have."""

    unit: AppEnv
    branch: str
    since: str | None
    tip: str
    via: tuple[str, ...] = ()
    """The other commits at which deploys and rollbacks have found the branch since, oldest first."""


@dataclass(frozen=True)
class Landed:
    span: Span
    pulls: Sequence[PullRequest] = ()
    """Those that changed the app, in the order of their merges."""
    pushes: Sequence[PushedChange] = ()
    """The changes that no pull request made."""
    owed_a_result: tuple[int, ...] = ()
    """Not the pull requests from before Runway came to the repository."""
    movers: Mapping[str, str | None] = field(default_factory=dict)
    """Who moved the branch to each commit."""


@dataclass(frozen=True)
class BranchHistory:
    github: Pulls
    git: Git
    apps: Apps
    deploys: Deploys
    proposals: Proposals
    threads: Threads
    lag: Lag

    def span_to(self, unit: AppEnv, branch: str, tip: str) -> Span:
        """Its `via` is right only if `tip` is the branch's present one."""
        operations = self.deploys.from_last_success(unit)
        if not operations:
            return Span(unit, branch, None, tip)
        since, seen = operations[0].commit, filter(None, map(last_seen, operations))
        return Span(unit, branch, since, tip, tuple(dropwhile(lambda commit: commit == since, seen)))

    def span_as_of(self, unit: AppEnv, branch: str, tip: str) -> Span:
        """The branch may have moved on from `tip`."""
        span = self.span_to(unit, branch, tip)
        via = dropwhile(lambda commit: commit != tip and not self.git.contains(tip, commit), reversed(span.via))
        return replace(span, via=tuple(via)[::-1])

    def is_undeployed(self, desired: DesiredApp) -> bool:
        success = self.deploys.last_success(desired.unit)
        return success.digest != desired.digest if success else desired.spec is not None

    def read(self, span: Span) -> Landed:
        """Raises NotShownYet while GitHub may still come to say where a commit came from."""
        self.git.ensure(span.since)
        landed = self._read(span, self.apps.commits_changing(span.unit, span.since, span.tip))
        for push in landed.pushes:
            if push.pusher is None:
                self.lag.allow_for(f"what took {span.branch} from {span.since or 'its start'} to {push.commit}")
        return landed

    def cancels_out(self, span: Span) -> bool:
        """Whether the span's edits of the app all came in pull requests that, each as a whole, left it alone."""
        landed = self.read(span)
        plans = [self.proposals.latest(pull.number) for pull in landed.pulls]
        return not landed.pushes and all(last and not last.plan_for(span.unit) for last in plans)

    def has_other_merges(self, span: Span, known: Collection[int]) -> bool:
        """By our own records, which may have learnt of a merge since the span was read."""
        others = self.proposals.pulls_about(span.unit) - self.deploys.delivered_pulls(span.unit) - set(known)
        return any(thread and self._is_in(thread.pull, span) for thread in map(self.threads.get, sorted(others)))

    def _read(self, span: Span, commits: list[str]) -> Landed:
        delivered = self.deploys.delivered_pulls(span.unit)
        planned = self.proposals.pulls_about(span.unit) - delivered
        pulls = {pull.number: pull for pull in self._maybe_merged(planned) if self._is_in(pull, span)}
        origins = {pull.merge_commit: pull.number for pull in pulls.values()}
        asked = [it for it in commits if it not in origins][-_COMMITS_ASKED_ABOUT:]
        for commit in asked:
            for pull in self.github.pulls_with(commit):
                if pull.merged_at and pull.base == span.branch and pull.number not in delivered:
                    pulls[pull.number], origins[commit] = pull, pull.number

        moves = self._moves(span)
        direct = [move for move in moves if move.is_direct and move.actor and self._changes(span.unit, move)]
        unexplained = [commit for commit in commits if commit not in origins]
        for move in moves:
            # A rebase puts several commits on the branch, and only the last is the pull request's merge commit.
            is_merge = not move.is_direct and move.after in origins
            if unexplained and (is_merge or move in direct):
                brought = self._brought_by(move)
                if is_merge:
                    # But a queue or a stack merges several pull requests in one move, and one may not show yet.
                    for commit in (it for it in asked if it in brought and it not in origins):
                        self.lag.allow_for(f"the pull request that brought {commit}")
                    origins = dict.fromkeys(brought, origins[move.after]) | origins
                unexplained = [commit for commit in unexplained if commit not in brought]
        if detour := self._untraced_detour(span, moves):  # the wait for the tip may be used up, if it came before
            self.lag.allow_for(f"what took {span.branch} away from {detour}")
        untraced = [PushedChange(commit, None) for commit in unexplained[-1:]]
        if detour:
            untraced = [PushedChange(span.tip, None)]
        elif (gap := self._gap_in_the_record(span, moves)) and self._is_rewind_untraced(span, direct):
            untraced = [gap]

        changers = {origins[commit] for commit in commits if commit in origins}
        ordered = self._in_order(list(pulls.values()))
        newest = origins.get(commits[-1]) if commits else None
        return Landed(
            span,
            [pull for pull in ordered if pull.number in changers or self._last_plan_has(pull, span.unit)],
            [*(PushedChange(move.after, move.actor) for move in direct), *untraced],
            tuple(pull.number for pull in ordered if span.since or pull.number in (*planned, newest)),
            {move.after: move.actor for move in moves},
        )

    def _moves(self, span: Span) -> list[Push]:
        """Newest first. Being back at `since` does not end them: a deploy or a rollback may have run in between."""
        pushes = self.github.pushes(span.branch)
        moves = leading_to(span.tip, span.since, pushes)
        elsewhere = set(span.via) - {span.since}
        for trip in round_trips(span.since, pushes) if span.since else ():
            if any(move.after in elsewhere for move in trip):
                moves += [move for move in trip if move not in moves]
        return moves

    def _changes(self, unit: AppEnv, push: Push) -> bool:
        """What cannot be compared counts."""
        if push.after == NO_COMMIT:
            return False  # a deleted branch takes nothing down, and whoever creates it again answers for all of it
        commits = [commit for commit in (push.before, push.after) if commit != NO_COMMIT]
        self.git.ensure(*commits)
        if not all(map(self.git.has, commits)):
            return True
        before = DesiredApp(unit, None) if push.before == NO_COMMIT else self.apps.at(push.before).desired(unit)
        after = self.apps.at(push.after).desired(unit)
        if before == after and after.problems:  # two broken files can differ and have the same problems
            edited = self.git.diff(push.before, push.after).after
            return bool({file.path for file in edited} & {problem.file for problem in after.problems})
        return before != after

    def _brought_by(self, push: Push) -> set[str]:
        if not self.git.has(push.after):
            return set()
        if push.before == NO_COMMIT:
            return set(self.git.commits(None, push.after))
        return set(self.git.commits(push.before, push.after)) if self.git.has(push.before) else {push.after}

    def _gap_in_the_record(self, span: Span, moves: list[Push]) -> PushedChange | None:
        """A merge that changed the app and has left the branch is one too: its people are in no other answer."""
        if not is_unbroken(span.since, span.tip, moves):
            return PushedChange(span.tip, None)
        gone = (move for move in moves if not move.is_direct and not self.git.contains(span.tip, move.after))
        lost = next((move.after for move in gone if self._changes(span.unit, move)), None)
        if lost is None:
            return None
        rewind = next((move.after for move in moves if self._drops(span.since, move)), span.tip)
        return PushedChange(rewind, None, lost_merge=lost)

    def _drops(self, commit: str | None, push: Push) -> bool:
        return bool(commit and self.git.contains(push.before, commit) and not self.git.contains(push.after, commit))

    def _is_rewind_untraced(self, span: Span, direct: list[Push]) -> bool:
        """Taking commits away changes an app, and leaves no commit to ask about."""
        since, git = span.since, self.git
        if since is None or not git.has(since) or git.contains(span.tip, since):
            return False
        if any(self._drops(since, push) for push in direct):
            return False
        return self._changes(span.unit, Push(since, span.tip, None))

    def _untraced_detour(self, span: Span, moves: list[Push]) -> str | None:
        """The last commit off the way from `since` to `tip` at which the branch was seen, and which no move left."""
        unexplained = set(span.via) - {span.since, span.tip} - {move.before for move in moves}
        if not unexplained or span.since is None:
            return None
        detours = unexplained - self._brought_by(Push(span.since, span.tip, None))
        newest_first = (commit for commit in reversed(span.via) if commit in detours)
        return next((it for it in newest_first if self._changes(span.unit, Push(it, span.tip, None))), None)

    def _last_plan_has(self, pull: PullRequest, unit: AppEnv) -> bool:
        last = self.proposals.latest(pull.number)
        return last is not None and last.plan_for(unit) is not None

    def _maybe_merged(self, numbers: set[int]) -> list[PullRequest]:
        """By our own records too, because GitHub's index of commits can lag."""
        final = {}
        for number in sorted(numbers):
            thread = self.threads.get(number)
            if thread and not thread.pull.is_open and (thread.pull.merge_commit or not thread.pull.merged_at):
                final[number] = thread.pull
        doubtful = numbers - final.keys()
        if len(doubtful) > 2:  # one listing is cheaper
            doubtful -= {pull.number for pull in self.github.open_pulls()}
        return [*final.values(), *filter(None, map(self.github.pull, sorted(doubtful)))]

    def _is_in(self, pull: PullRequest, span: Span) -> bool:
        commit = pull.merge_commit
        if commit is None or pull.base != span.branch or not self.git.contains(span.tip, commit):
            return False
        return span.since is None or not self.git.contains(span.since, commit)

    def _in_order(self, pulls: list[PullRequest]) -> list[PullRequest]:
        def place(pull: PullRequest) -> tuple[int, int]:
            """GitHub's times are whole seconds, so git breaks a tie."""
            tied = [other.merge_commit for other in pulls if other.merged_at == pull.merged_at and other is not pull]
            earlier = [it for it in tied if it and pull.merge_commit and self.git.contains(pull.merge_commit, it)]
            return pull.merged_at or 0, len(earlier)

        return sorted(pulls, key=place)
