"""Bugs to put into Runway, one at a time, to show that the simulation can fail."""

import inspect
import pkgutil
import textwrap
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import CodeType

_APPROVAL = "bot.core.approval"


@dataclass(frozen=True)
class Mutant:
    name: str
    edits: tuple[tuple[str, str, str], ...]
    """A function, a piece of its source, and what takes that piece's place."""
    needs: tuple[str, ...]
    """The scene's traits without which it is unlikely to show. They only order the search."""
    symptom: str
    """Part of the failure that counts as catching it."""
    seed: int
    """One that caught it."""

    @contextmanager
    def applied(self):
        with ExitStack() as stack:
            for target, old, new in self.edits:
                function = pkgutil.resolve_name(target)
                source = textwrap.dedent(inspect.getsource(function))
                if source.count(old) != 1:
                    raise LookupError(f"{target} no longer has `{old}` once. Update the mutant: {self.name}")
                module = compile(source.replace(old, new), f"<mutant of {target}>", "exec")
                (code,) = (it for it in module.co_consts if isinstance(it, CodeType))
                stack.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
            yield


_UNAPPROVED = "nobody without a hand in it approved"
_OTHERS, _BACK = "push to others' pull requests", "take edits back"
_PAST, _DIRECT = "merge past the check", "push directly"
_KEPT = "if now.get(key) not in values"

GATE_HOLES = (
    Mutant(
        "whoever pushed into a pull request can release its hold",
        (
            (
                f"{_APPROVAL}.holds:hold_of",
                "[merge.change for",
                "[type(merge.change)(**vars(merge.change) | {'pushes': ()}) for",
            ),
        ),
        (_OTHERS, _PAST),
        _UNAPPROVED,
        675,
    ),
    Mutant(
        "the people of an unapproved merge are barred only once it has been held",
        (
            (
                "bot.flows.approval.gate:Gate.judge",
                "return judge_branch(unit, facts,",
                "latest = self.history.deploys.latest(unit)\n"
                "    judge_branch.spares_merges = getattr(latest, 'hold', None) is None\n"
                "    return judge_branch(unit, facts,",
            ),
            (
                f"{_APPROVAL}.judge:judge_branch",
                "unapproved += fallen",
                "unapproved += [] if judge_branch.spares_merges else fallen",
            ),
        ),
        (_PAST, "forget secrets"),
        _UNAPPROVED,
        33051,
    ),
    Mutant(
        "an approval outlasts taking back `expose`",
        ((f"{_APPROVAL}.edits:taken_back", _KEPT, f"{_KEPT} and key[0] != 'expose'"),),
        (_BACK,),
        _UNAPPROVED,
        1274,
    ),
    Mutant(
        "an approval outlasts taking back a variable",
        ((f"{_APPROVAL}.edits:taken_back", _KEPT, f"{_KEPT} and key[0] != 'variables'"),),
        (_BACK,),
        _UNAPPROVED,
        1274,
    ),
    Mutant(
        "a direct push can take back part of a merge that is not deployed yet",
        ((f"{_APPROVAL}.judge:_is_intact", "return not", "return True or not"),),
        (_BACK, _DIRECT),
        _UNAPPROVED,
        494,
    ),
    Mutant(
        "whoever asked a coding agent can approve its work",
        ((f"{_APPROVAL}.contributors:_behind", "if change.agents:", "if False:"),),
        ("use agents",),
        _UNAPPROVED,
        746,
    ),
    Mutant(
        "a permit is for whichever head the fork has at the second read",
        (("bot.flows.review.pull_request:PullReview._observe", "if pull.head in (", "if permit or pull.head in ("),),
        ("use forks",),
        "was planned, but nobody asked",
        321,
    ),
    Mutant(
        "a push that the activity list leaves out bars nobody",
        ((f"{_APPROVAL}.contributors:_behind", "if push.pusher is None]", "if False]"),),
        (_DIRECT,),
        _UNAPPROVED,
        2603,
    ),
)

OTHER_BUGS = (
    Mutant(
        "a dismissed review still counts",
        (
            (f"{_APPROVAL}.approvals:not_withdrawn", '("CHANGES_REQUESTED", "DISMISSED")', '("CHANGES_REQUESTED",)'),
            ("bot.flows.approval.given:GivenApprovals.on_pull", "for review in dismissed:", "for review in ():"),
        ),
        ("dispute",),
        _UNAPPROVED,
        510,
    ),
    Mutant(
        "data is dropped without `--destroy`",
        ((f"{_APPROVAL}.approvals:standing", "needs_destroy=_destroys", "needs_destroy=False and _destroys"),),
        ("drop data",),
        f"{_UNAPPROVED} database",
        115,
    ),
    Mutant(
        "anyone with write access can roll back",
        (("bot.flows.approval.commands:Commands._refusal", "if verb is Verb.ROLLBACK:", "if False:"),),
        ("roll back",),
        "went live",
        121,
    ),
    Mutant(
        "the result of a deploy goes only to the newest of its pull requests",
        (("bot.flows.deploy.delivery:Delivery._carry_out", "pulls=pulls)", "pulls=pulls[-1:])"),),
        (_PAST,),
        " says ",
        996,
    ),
    Mutant(
        "a check is not on record until GitHub has answered",
        (("bot.flows.review.check:RequiredCheck._open", "self.threads.save_check(head, None, IN_DOUBT)", "pass"),),
        ("GitHub fails", "workers die"),
        "never ended",
        2866,
    ),
    Mutant(
        "a squashed pull request loses its approval, and is held",
        (
            (
                "bot.flows.approval.gate:Gate.facts",
                "merges.append(replace(review, commit=commit, head=pull.head))",
                "is_squashed = not self.git.contains(span.tip, pull.head)\n"
                "        review = replace(review, approvals=()) if is_squashed and span.since else review\n"
                "        merges.append(replace(review, commit=commit, head=pull.head))",
            ),
        ),
        (),
        "but all of it was approved",
        161,
    ),
    Mutant(
        "a read that lags is believed at once",
        (("bot.flows.lag:Lag.allow_for", "if waited < PATIENCE_SECONDS:", "if False:"),),
        ("reads lag",),
        "GitHub's reads were behind",
        191,
    ),
    Mutant(
        "the check is green without an approval",
        ((f"{_APPROVAL}.verdict:conclude", "not all(", "not all(True or "),),
        (),
        "lacked an approval",
        0,
    ),
    Mutant(
        "one approval is enough where two are needed",
        ((f"{_APPROVAL}.approvals:standing", "if untraced else needed,", "if untraced else min(needed, 1),"),),
        ("two approvals",),
        _UNAPPROVED,
        4,
    ),
    Mutant(
        "prod does not wait for dev",
        (("bot.flows.deploy.order:EnvironmentOrder.wait_of", "if self._has_tried(", "if True or self._has_tried("),),
        ("two environments",),
        "before dev had",
        7,
    ),
)

_IN_A_FREEZE = "in a freeze"

FREEZE_BUGS = (
    Mutant(
        "a window stops no deploy",
        (("bot.core.deploy.freezes:outlook_of", "current = _by_window(windows, on_call, now)", "current = None"),),
        ("freezes",),
        _IN_A_FREEZE,
        4203,
    ),
    Mutant(
        "anyone with write access can unfreeze",
        (("bot.flows.operate.freeze:FreezeCommand.refusal", "if any(", "if command.verb is Verb.UNFREEZE or any("),),
        ("freezes",),
        _IN_A_FREEZE,
        245,
    ),
    Mutant(
        "`--now` is good for the next merge too",
        (
            (
                "bot.core.deploy.schedule:next_operation",
                "fresh = after(latest, fresh)",
                "fresh = replace(after(latest, fresh), freeze_pass=latest.freeze_pass)",
            ),
        ),
        ("freezes",),
        _IN_A_FREEZE,
        1193,
    ),
    Mutant(
        "nothing wakes a deploy when the freeze is over",
        (("bot.flows.freezes:Freezes.keeps_waiting", " and deploy.freeze == self.stopping(deploy)", ""),),
        ("freezes",),
        "but the freeze is over",
        4203,
    ),
)

_PREVIEW = "bot.flows.preview"

PREVIEW_BUGS = (
    Mutant(
        "a merge leaves the preview running",
        (
            (
                f"{_PREVIEW}.follow:PullPreviews._end_with",
                "for preview in wanted:",
                "for preview in () if pull.merged_at else wanted:",
            ),
        ),
        ("previews",),
        "has outlived its pull request",
        3567,
    ),
    Mutant(
        "a preview is deployed to dev",
        (("bot.core.deploy.previews:PreviewId.unit.fget", "self.env)", '"dev")'),),
        ("previews",),
        "was applied, so a preview touched",
        3567,
    ),
    Mutant(
        "a preview's teardown takes the app in dev",
        (
            (
                f"{_PREVIEW}.teardown:PreviewTeardown.run",
                "self._destroy(unit,",
                'self._destroy(AppEnv(preview.app, "dev"),',
            ),
        ),
        ("previews",),
        "was torn down, so a preview touched",
        3567,
    ),
    Mutant(
        "a fork's own push updates its preview",
        ((f"{_PREVIEW}.follow:PullPreviews._follow", "self.pushers.writer_behind(pull)", "pull.author"),),
        ("previews", "use forks"),
        "nobody with write access asked",
        3567,
    ),
)

MUTANTS = (*GATE_HOLES, *OTHER_BUGS, *FREEZE_BUGS, *PREVIEW_BUGS)
