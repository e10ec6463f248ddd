"""What Runway says of jobs: their next runs, the answers to `/runway run`, and the issue about one in trouble."""

import json
from collections.abc import Collection
from itertools import islice

from bot.core.deploy.job_health import Trouble, is_over
from bot.core.deploy.job_runs import SCHEDULE, Outcome, Request
from bot.core.plans.app_plan import AppPlan
from bot.core.plans.model import Kind
from bot.core.report import diff
from bot.core.report.markdown import code, error_block
from bot.core.spec import cron
from bot.core.spec.catalog import AppEnv
from bot.core.spec.problems import quote, suggest
from bot.core.times import to_the_minute

MARKER = "<!-- runway:job -->"
HAPPENED = {
    Outcome.SUCCEEDED: "succeeded",
    Outcome.SKIPPED: "was skipped, because another run of it is under way",
    Outcome.FAILED: "failed",
    Outcome.TIMED_OUT: "ran past its `timeout`",
    Outcome.NOT_STARTED: "could not start",
    Outcome.MISSED: "was not started by its schedule",
    Outcome.UNKNOWN: "could not be checked",
}
_WHEN = ("schedule_expression", "schedule_expression_timezone")
_RUNS_SHOWN = 3


def next_runs(plan: AppPlan, moment: float) -> list[str]:
    """A note for each schedule that is new or changed."""
    found = []
    for change in plan.changes:
        if change.type != SCHEDULE or not change.process or not any(it.name in _WHEN for it in change.leaves):
            continue
        known = {it.name: it.after.text for it in (*change.leaves, *change.kept) if it.after.kind is Kind.KNOWN}
        expression, zone = (json.loads(known.get(name, '""')) for name in _WHEN)
        if zone and (schedule := cron.from_aws(expression)):
            runs = islice(cron.runs_after(schedule, zone, moment), _RUNS_SHOWN)
            times = ", ".join(f"{run:%a %Y-%m-%d %H:%M}" for run in runs) or "never, as the clocks skip that time"
            found.append(f"The next runs of {code(change.process[1])} as of this plan, in {code(zone)}: {times}.")
    return found


def jobs_ahead(names: Collection[str]) -> str:
    """To append to the error of a rollout. ECS takes back only services."""
    if not names:
        return ""
    return f"\nThe jobs have the new image and settings all the same, until a rollback or a fix: {', '.join(names)}."


def unknown_job(unit: AppEnv, name: str, deployed: Collection[str]) -> str:
    if not deployed:
        return f"**{unit}** has no deployed job. Declare one under `jobs` in runway.yaml, and merge that first."
    advice = f"There is no job {quote(name)}. {suggest(name, deployed, 'jobs')}"
    return f"**{unit}** has no deployed job of that name, so nothing was run.\n\n{error_block(advice)}"


def started(request: Request) -> str:
    return f"{_subject(request.unit, request.job.name)} has started. This comment will have the result."


def ended(request: Request, outcome: Outcome, detail: str) -> str:
    return f"{_subject(request.unit, request.job.name)} {HAPPENED[outcome]}.{_block(detail)}"


def not_run(request: Request, cause: str) -> str:
    return (
        f"{_subject(request.unit, request.job.name)} was not run. "
        f"If it is still needed, give the command again.{_block(cause)}"
    )


def in_doubt(request: Request, cause: str, *, keeps_trying: bool) -> str:
    advice = "It keeps trying, so do not ask again yet" if keeps_trying else "Read its log before you ask again"
    return (
        f"Runway cannot tell whether the job {code(request.job.name)} of **{request.unit}** has run. "
        f"{advice}.{_block(cause)}"
    )


def issue(unit: AppEnv, name: str) -> tuple[str, str]:
    """Title and body."""
    return f"Runway: the job {name} of {unit} needs attention", (
        f"{_subject(unit, name)} has failed or has not run. "
        "Runway keeps the comment below up to date, and closes this issue when the job succeeds again.\n"
    )


def comment(unit: AppEnv, name: str, trouble: Trouble, now: float) -> str:
    latest = trouble.latest
    lines = [f"{_subject(unit, name)} {HAPPENED[latest.outcome]} ({to_the_minute(latest.at)}).{_block(latest.detail)}"]
    if trouble.count > 1:
        lines.append(f"{diff.plural(trouble.count, 'run')} went wrong since {to_the_minute(trouble.since)}.")
    if trouble.recovered_at is None:
        lines.append(f"To run it now, comment {code(f'/runway run {unit.app} {unit.env} {name}')}.")
    else:
        how = "Runway could check it again" if latest.outcome is Outcome.UNKNOWN else "A run succeeded"
        stays = (
            "" if is_over(trouble, now) else " It has relapsed before, so this stays open for a day without a fault."
        )
        lines.insert(0, f"**Recovered.** {how} at {to_the_minute(trouble.recovered_at)}.{stays}")
    return f"{MARKER}\n" + "\n\n".join(lines) + "\n"


def removed(unit: AppEnv, name: str) -> str:
    return f"{MARKER}\n{_subject(unit, name)} has been removed.\n"


def _subject(unit: AppEnv, name: str) -> str:
    return f"The job {code(name)} of **{unit}**"


def _block(text: str) -> str:
    return f"\n\n{error_block(text.strip())}" if text.strip() else ""
