"""The issue about an app's drift."""

from bot.core.approval.approvals import Standing
from bot.core.deploy.drift import Drift
from bot.core.deploy.operations import Operation, Rollback, Status
from bot.core.plans.app_plan import plan_id
from bot.core.report.explain import explain
from bot.core.report.gist import topics
from bot.core.report.markdown import Room, fit, render
from bot.core.report.notes import notes
from bot.core.report.review import status
from bot.core.spec.catalog import AppEnv
from bot.core.times import to_the_minute

MARKER = "<!-- runway:drift -->"
SKIPPED_MARKER = "<!-- runway:drift-skipped -->"


def issue(drift: Drift) -> tuple[str, str]:
    """Title and body. What changes is in the comment, whose time says what an approver can have read."""
    return _title(drift.unit), (
        f"**{drift.unit}** is no longer in AWS as Runway deployed it. "
        "Runway keeps the comment below up to date, and closes this issue when nothing differs.\n"
    )


def missing_state_issue(unit: AppEnv) -> tuple[str, str]:
    return _title(unit), (
        f"A state of **{unit}** is missing, so Runway can neither check nor deploy it. "
        "Runway keeps the comment below up to date, and closes this issue when nothing differs.\n"
    )


def _title(unit: AppEnv) -> str:
    return f"Runway: {unit} has drifted"


def comment(drift: Drift, standing: Standing | None, latest: Operation | None) -> str:
    """`latest` is the app's newest operation."""
    entries = explain(drift.plan.changes)
    values = {
        "drift": drift,
        "found": entries,
        "topics": topics(drift.plan.changes),
        "checked": to_the_minute(drift.at),
        "plan_id": plan_id([drift.plan]),
        "status": status(drift.plan, standing) if standing else None,
        "ignored": standing.ignored if standing else (),
        "instead": None if drift.can_be_repaired_after(latest) else instead_of_repair(drift, latest),
        "notes": notes(drift.plan),
    }

    def write(room: Room) -> str:
        return f"{MARKER}\n{render('drift', room=room, **values)}"

    return fit(write, 0, drift.plan.stacks, entries)


def instead_of_repair(drift: Drift, latest: Operation | None) -> str:
    """What to do where approving the repair would be refused."""
    if isinstance(latest, Rollback):
        return (
            "The app is pinned by a rollback, and a repair would deploy what was rolled back. "
            "Open a pull request that reverts or fixes that. Its merge ends the pin, and puts this back too."
        )
    if latest is None or latest.status is Status.SUCCEEDED:
        return "The app has been deployed since this check. Comment `/runway plan` to check again."
    if drift.issue in latest.threads:
        return f"The repair is {latest.status}. Runway's comment about it, on this issue, says more."
    where = f" Runway's comment on #{latest.threads[-1]} says more." if latest.threads else ""
    return f"A later deploy of the app is {latest.outcome}, and comes first. Its plan puts this back too.{where}"


def skipped(unit: AppEnv, why: str) -> str:
    return f"{SKIPPED_MARKER}\n**{unit}** was not checked when last asked, because {why}.\n"
