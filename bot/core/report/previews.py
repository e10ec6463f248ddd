"""What Runway says of previews: their part of the plan comment, a removal that failed, and replies."""

from collections.abc import Collection, Sequence

from bot.core.deploy.previews import NEVER_MADE, Ending, Preview, Stage
from bot.core.report.diff import plural
from bot.core.report.markdown import code, error_block, fenced, render
from bot.core.spec.problems import quote
from bot.core.times import to_the_minute

TROUBLE_MARKER = "<!-- runway:preview-removal -->"
# The rest of the plan comment may take 60,000 of GitHub's 65,536 characters.
_SECTION_CHARACTERS = 5000
_MOST_ROWS, _MOST_ERRORS, _MOST_LISTED = 12, 3, 50
_LAST_LINE = "\n<sub>"
_WHY = {
    Ending.CLOSED: "the pull request was closed",
    Ending.MERGED: "the pull request was merged",
    Ending.STOPPED: "it was stopped",
    Ending.EXPIRED: "it expired",
    Ending.DROPPED: "the pull request no longer changes this app",
    Ending.NOT_ALLOWED: "this repository may no longer have it",
    Ending.UNRECORDED: "Runway had no record of it",
    Ending.OTHER_BRANCH: "the pull request is now into a branch that has no previews",
    Ending.NAME_OWNED: "its name belongs to another repository",
    Ending.NAME_HELD: "another repository has a preview of that name",
    Ending.NO_ROOM: "there was no room for it",
}

NO_ENVIRONMENT = (
    "platform.yaml opens no environment for previews to this repository. Ask the platform team for one with `preview`."
)
NOT_OPEN = "Only an open pull request can have a preview."
NOTHING_AFFECTED = "This pull request changes no app, so there is nothing to preview."
NOTHING_TO_STOP = "This pull request has no such preview, so there is nothing to stop."
OVERTAKEN = "A later `/runway preview` command has taken this one's place."
HEAD_IS_NEWER = (
    "The pull request has a commit that Runway had not shown when you commented, so nothing was deployed. "
    "Read it, then ask again."
)


def with_section(plan_comment: str, previews: Sequence[Preview], head: str | None) -> str:
    """Above the comment's small print. `head` is the pull request's newest commit."""
    if not previews:
        return plan_comment
    before, found, after = plan_comment.rpartition(_LAST_LINE)
    section = _section(previews, head)
    return f"{before.rstrip()}\n\n{section}{found}{after}" if found else f"{plan_comment}\n{section}"


def _section(previews: Sequence[Preview], head: str | None) -> str:
    ordered = sorted(previews, key=lambda it: (it.stage is Stage.GONE, it.error is None, it.id))
    shown = ordered[:_MOST_ROWS]
    failed = [it for it in shown if it.error][:_MOST_ERRORS]
    is_behind = any(it.is_wanted and head not in (None, it.request.commit) for it in previews)
    left_out = sorted({key for it in previews if it.live and it.is_wanted for key in it.live.left_out})

    def write(longest_error: int) -> str:
        return render(
            "previews",
            rows=[(it.id.app, _state(it), _commit(it), _expiry(it)) for it in shown],
            more=len(ordered) - len(shown),
            errors=[(it, fenced(_cut(it.error or "", longest_error))) for it in failed],
            newer=head if is_behind else None,
            left_out=left_out,
        )

    # A fence grows with the backticks in its text, so the size is measured.
    texts = (write(longest) for longest in (4000, 2000, 1000, 500, 250, 100))
    return next((text for text in texts if len(text) <= _SECTION_CHARACTERS), None) or write(0)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def _state(preview: Preview) -> str:
    if preview.stage is Stage.GONE:
        return f"{'not made' if preview.ending in NEVER_MADE else 'removed'}: {_why(preview)}"
    if preview.stage is Stage.REMOVING:
        state = "🔴 could not be removed" if preview.error else "being removed"
        return f"{state}, and starts afresh after that" if preview.is_asked_again else f"{state}: {_why(preview)}"
    address = (preview.live.url or "running, with no address") if preview.live else None
    if preview.stage is Stage.RUNNING:
        return str(address)
    doing = "🔴 failed to deploy" if preview.stage is Stage.FAILED else "deploying"
    return " · ".join(filter(None, [address, f"{doing} {preview.request.commit[:7]}"]))


def _why(preview: Preview) -> str:
    return _WHY[preview.ending or Ending.STOPPED]


def _commit(preview: Preview) -> str:
    if preview.live is None or not preview.is_wanted:
        return ""
    return preview.live.commit[:7] if preview.stage is Stage.RUNNING else f"last {preview.live.commit[:7]}"


def _expiry(preview: Preview) -> str:
    return to_the_minute(preview.request.expires_at) if preview.is_wanted else ""


def is_in_trouble(preview: Preview) -> bool:
    return bool(preview.failures or preview.leftovers)


def trouble(previews: Sequence[Preview]) -> str:
    """A comment of its own, because an edit of the plan comment notifies nobody."""
    failing = [it for it in previews if it.failures][:_MOST_ERRORS]
    text = render(
        "preview_removal",
        people=sorted({it.request.by for it in previews if is_in_trouble(it) and it.request.by}),
        failing=failing,
        leaving=[it for it in previews if it.leftovers][:_MOST_ERRORS],
    )
    return f"{TROUBLE_MARKER}\n{text}"


def deploying(previews: Sequence[Preview], base: str, *, from_fork: bool) -> str:
    request, env = previews[0].request, previews[0].id.env
    text = (
        f"Deploying a preview of {_names([it.id.app for it in previews])} at {request.commit[:7]}, merged onto "
        f"{code(base)}. The plan comment will have the URL. It expires at {to_the_minute(request.expires_at)}."
    )
    if not from_fork:
        return text
    return (
        f"{text}\n\n**This comes from a fork, and its code gets the preview's secrets:** those under "
        f"{code(f'runway/{env}/APP/')}, and the shared ones that platform.yaml offers to {code(env)}. "
        "Each later commit needs this command again."
    )


def stopping(previews: Sequence[Preview]) -> str:
    return f"Removing the preview of {_names([it.id.app for it in previews])}, with its data."


def _names(apps: Collection[str]) -> str:
    more = f" and {len(apps) - _MOST_LISTED} more" if len(apps) > _MOST_LISTED else ""
    return ", ".join(map(code, sorted(apps)[:_MOST_LISTED])) + more


def no_room(existing: Sequence[Preview], needed: int, most: int, env: str) -> str:
    lines = [
        f"- {code(it.id.unit.app)} of {it.repository.full_name}#{it.id.number}, "
        + (f"until {to_the_minute(it.request.expires_at)}" if it.is_wanted else "being removed")
        for it in sorted(existing, key=lambda it: it.request.expires_at)[:_MOST_LISTED]
    ]
    if len(existing) > _MOST_LISTED:
        lines.append(f"- and {len(existing) - _MOST_LISTED} more")
    text = (
        f"{code(env)} has room for {plural(most, 'preview')}, and this needs {needed} more, so nothing was deployed. "
        "`/runway preview stop` frees a pull request's, and `/runway preview APP` asks for one alone."
    )
    return "\n".join([f"{text} These are running:\n", *lines]) if lines else text


def name_is_held(by: Preview) -> str:
    return (
        f"{by.repository.full_name}#{by.id.number} has a preview of an app named {code(by.id.app)}, so nothing was "
        "deployed. Choose another name."
    )


def other_branch(env: str, branch: str) -> str:
    return f"{code(env)} has previews only of pull requests into {code(branch)}."


def unknown_app(app: str, known: Collection[str]) -> str:
    text = f"This pull request has no app {code(app)}."
    return f"{text} It has: {_names(known)}." if known else text


def refused(cause: str) -> str:
    return f"Nothing was deployed.\n\n{error_block(cause)}"


def missing_neighbour(app: str, env: str) -> tuple[str, str]:
    """A cause and a suggestion."""
    return (
        f"{app} has no preview with an address in this pull request",
        f"Comment `/runway preview {app}`, or give this variable another value under {quote(f'environments.{env}')}.",
    )
