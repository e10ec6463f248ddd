"""Answers to commands."""

from collections.abc import Sequence

from bot.core.deploy.freezes import Freeze
from bot.core.deploy.operations import GatedOperation, Rollback, Status
from bot.core.report import freezes, waits
from bot.core.report.markdown import code, error_block, link, render
from bot.core.spec import rollback
from bot.core.spec.app import PROCESS_SECTIONS
from bot.core.spec.catalog import AppEnv, DesiredApp

_MOST_FINDINGS = 10
_MOST_KEYS = 20
_PINNED = "Runway leaves it alone until the next merge that affects it"


def help_text(mistake: str | None) -> str:
    return render("help", mistake=mistake)


def marker(source: str) -> str:
    return f"<!-- runway:reply {source} -->"


def footer(url: str) -> str:
    return f"\n<sub>{link(url, 'Runs and logs')}</sub>\n"


def reply(login: str, text: str) -> str:
    return f"@{login} {text}\n"


def no_access(verb: str) -> str:
    return f"`/runway {verb}` needs write access to this repository. Ask someone who has it."


def name_the_plan(verb: str, plan_id: str, destroy: bool) -> str:
    command = f"/runway {verb} {plan_id} --destroy" if destroy else f"/runway {verb} {plan_id}"
    return f"The plan is new, or changed in the last minute. Read it again, then comment {code(command)}."


def not_current(plan_id: str, current: list[str]) -> str:
    return f"Plan {code(plan_id)} is not current, so nothing was approved. Now: {', '.join(map(code, current))}."


def shown_elsewhere(deploy: GatedOperation) -> str:
    return (
        f"Nothing was done for **{deploy.unit}**, as this pull request shows only the outcome of its deploy. "
        f"Read all of it on #{deploy.pulls[0]} or #{deploy.pulls[-1]}, and ask there."
    )


def not_affected(app: str, env: str | None) -> str:
    return f"This pull request does not change {code(app)}{f' in {code(env)}' if env else ''}."


def own_change(login: str, reason: str) -> str:
    return f"An author cannot approve their own change, and {code(login)} {reason}. Ask someone else with write access."


def command_failed(cause: str) -> str:
    return failed("This command did not finish. Give it again once the cause is fixed.", cause)


def not_an_approver(eligible: list[str]) -> str:
    return f"Only {' or '.join(map(code, eligible))} can approve this, so nothing was approved."


def too_many_apps(count: int, most: int) -> str:
    return (
        f"This pull request changes {count} apps, counting each environment, and Runway plans at most {most} at once. "
        "Split it, or ask the platform team to raise RUNWAY_MAX_APPS."
    )


def too_many_commands(most: int) -> str:
    return (
        f"Runway takes {most} commands a minute from one person in a repository, so this one was not run. "
        "Until you have waited a minute, further ones get no answer."
    )


def not_on_call(env: str, listed: Sequence[str], action: str = "roll back") -> str:
    if not listed:
        return f"Nobody may {action} {code(env)}: platform.yaml lists nobody under its `on_call`."
    return f"Only those on call for {code(env)} can {action} it: {', '.join(map(code, listed))}."


def wait_skipped(deploy: GatedOperation, freeze: Freeze | None) -> str:
    waited_for = [code(deploy.waits_for)] if deploy.waits_for else []
    if freeze or deploy.freeze:
        waited_for.append(f"the freeze of {code(deploy.unit.env)}")
    return (
        f"**{deploy.unit}** at {deploy.commit[:7]} no longer waits for {' or '.join(waited_for)}, "
        "and the audit trail says on whose word. What is not approved is still held."
    )


def wait_kept(deploy: GatedOperation) -> str:
    return (
        f"**{deploy.unit}** still waits for {code(str(deploy.waits_for))}. "
        "Another `/runway apply --now` skips that wait too."
    )


def nothing_to_apply(deploys: Sequence[GatedOperation]) -> str:
    """`deploys` are those that are reported on the thread."""
    lines = ["No deploy is held or failed here, so there is nothing to apply."]
    for deploy in deploys:
        if deploy.set_aside_by:
            lines.append(f"**{deploy.unit}** was rolled back, and is deployed by the next merge that affects it.")
        elif deploy.status is Status.WAITING and deploy.freeze:
            lines.append(freezes.why_it_waits(deploy.unit, deploy.freeze, deploy.pulls))
        elif deploy.status is Status.WAITING and deploy.wait:
            lines.append(
                f"**{deploy.unit}** waits for {waits.cause(deploy.wait)}. {waits.ways_out(deploy.wait, 'here')}"
            )
    return "\n\n".join(lines)


def not_deployed(app: str, env: str, deployed: Sequence[AppEnv]) -> str:
    listed = ", ".join(code(f"{unit.app} {unit.env}") for unit in deployed[:20])
    text = f"This repository has not deployed {code(app)} in {code(env)}."
    return f"{text} It has: {listed}." if listed else text


def unlocked(key: str) -> str:
    return f"{code(key)} is unlocked, and the audit trail says by whom. A blocked deploy goes on in a moment."


def nothing_earlier(unit: AppEnv) -> str:
    return (
        f"**{unit}** has no earlier deploy with another image, or other variables, command, port, health check or "
        "size, so nothing was rolled back."
    )


def rolling_back(unit: AppEnv, commit: str) -> str:
    return f"Rolling **{unit}** back to what it ran at {commit[:7]}. This comment will have the result."


def rollback_failed(unit: AppEnv, error: str, *, has_changed_something: bool) -> str:
    again = code(f"/runway rollback {unit.app} {unit.env}")
    who = "Someone on call for that environment"
    if not has_changed_something:
        what = f"The rollback of **{unit}** failed. Nothing was changed. {who} can comment {again} to try again."
    else:
        what = f"The rollback of **{unit}** failed. {_PINNED}, or another {again}. {who} can comment that."
    return failed(what, error)


def rolled_back(deploy: Rollback, now: DesiredApp, earlier: DesiredApp) -> str:
    stays = _what_stays(deploy, now, earlier)
    if deploy.error:
        failure = rollback_failed(deploy.unit, deploy.error, has_changed_something=bool(deploy.started))
        return failure + stays + _findings(deploy) if deploy.started else failure
    image = earlier.source.tag if earlier.source else earlier.spec and earlier.spec.image
    returned = "variables" if deploy.pin.image_only else "variables, command, port, health check and size"
    return (
        f"**{deploy.unit}** is rolled back to {code(image)} and the {returned} of {deploy.running[:7]}. "
        f"No data was touched, and no release was run. {_PINNED}.{stays}{_findings(deploy)}"
    )


def _what_stays(deploy: Rollback, now: DesiredApp, earlier: DesiredApp) -> str:
    if now.spec is None or earlier.spec is None:
        return ""
    result = rollback.rolled_back(now, earlier, image_only=deploy.pin.image_only).spec
    assert result
    keys = rollback.left_as_now(result, earlier.spec)
    lines = ["Counts, secrets, routes and data stay as they are."]
    if keys:
        more = f" and {len(keys) - _MOST_KEYS} more" if len(keys) > _MOST_KEYS else ""
        lines.append(f"Of what stays, these were different then: {', '.join(map(code, keys[:_MOST_KEYS]))}{more}.")
    if "port" in keys and result.expose != "none":
        lines.append(f"**The port stays {result.port}**, and that version had {earlier.spec.port}.")
    for section in PROCESS_SECTIONS:
        added = getattr(result, section).keys() - getattr(earlier.spec, section).keys()
        if on_its_image := sorted(name for name in added if f"{section}.{name}.image" not in result.other_images):
            listed = ", ".join(map(code, on_its_image))
            lines.append(f"{section.capitalize()} added since run their own commands on the earlier image: {listed}.")
    return "\n\n" + " ".join(lines)


def _findings(deploy: Rollback) -> str:
    findings = [finding for stack in (deploy.plan.stacks if deploy.plan else ()) for finding in stack.findings]
    paragraphs = []
    for finding in sorted(findings, key=lambda finding: finding.passed)[:_MOST_FINDINGS]:
        verdict = "passed" if finding.passed else "objects, which does not block a rollback"
        output = f"\n\n{error_block(finding.text)}" if finding.text else ""
        paragraphs.append(f"\n\nThe policy **{finding.policy}** {verdict}.{output}")
    return "".join(paragraphs)


def restarted(unit: AppEnv, error: str | None) -> str:
    return failed(f"The restart of **{unit}** failed.", error) if error else f"**{unit}** is restarted."


def failed(what: str, cause: str) -> str:
    return f"{what}\n\n{error_block(cause)}"


ACKNOWLEDGED = "Runway has read this command, and could not add its usual reaction."
NOTHING_TO_APPROVE = "There is no posted plan with changes for the latest commit, so nothing was approved."
NOTHING_WAITS = "No deploy is waiting for another environment or a freeze here, so `--now` has nothing to skip."
NOW_IS_FOR_ON_CALL = "`/runway apply --now` is for those on call, and no deploy is waiting here."
APPLIES_ON_MERGE = "Runway applies when the pull request is merged. `/runway apply` is for a held or failed deploy."
CLICK_MAY_BE_OLDER = (
    "You have requested changes or had a review dismissed, and GitHub does not say whether your click came after that. "
    "To approve, submit a review or comment `/runway approve`."
)
NOT_OPEN = "Only an open pull request can be planned."
HOLD_IS_NOT_SHOWN = "This thread does not show the newest plan yet. Read it once it does, then ask again."
HOLD_IS_NEWER = "This hold was posted after your comment, so nothing was approved. Read it, then ask again."
HEAD_IS_NEWER = (
    "The fork has a commit that Runway had not shown when you commented, so nothing was planned. "
    "Read it, then ask again."
)
NOT_AN_ADMIN = "`/runway unlock` is for the admins of this repository."
DRIFT_IS_GONE = "Nothing has drifted now, so there is nothing to apply. `/runway plan` checks again."
ROLLBACK_IS_OVERTAKEN = "The app was deployed after your comment, so nothing was rolled back. Ask again if need be."
