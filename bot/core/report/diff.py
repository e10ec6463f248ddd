"""Changes as lines of a diff. Markers come from the action, never from the text of a value."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from bot.core.plans.exposure import items
from bot.core.plans.model import Action, Change, Kind, Leaf, StackPlan, Value, counts
from bot.core.report.masking import masked

_LONGEST_VALUE = 400
_IAM_SETS = frozenset({"Action", "NotAction", "Resource", "NotResource", "Principal", "NotPrincipal"})
_MARKERS = {Action.CREATE: "+", Action.DELETE: "-", Action.KEEP: "#", Action.READ: "#"}
_WORDS = {
    "create": "to create",
    "update": "to update",
    "replace": "to replace",
    "delete": "to delete",
    "import": "to import",
    "move": "to move",
    "forget": "to forget",
}


def totals(changes: Iterable[Change]) -> str:
    changes = list(changes)
    found = counts(changes)
    parts = [f"{found[key]} {words}" for key, words in _WORDS.items() if found[key]]
    if found["outputs"]:
        parts.append(plural(found["outputs"], "output"))
    if any(change.is_patch for change in changes):
        parts.append("new source")
    return ", ".join(parts) or "no changes"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_few(words: Sequence[str], most: int, total: int | None = None) -> str:
    rest = (total or len(words)) - len(words[:most])
    return ", ".join(words[:most]) + (f" and {rest} more" if rest else "")


def urgency(change: Change) -> int:
    """Lowest first: what a reviewer must not miss."""
    if change.loses_data:
        return 0
    if change.is_output:
        return 5
    if change.is_patch:
        return 1
    if change.type in ("aws_ecs_task_definition", "aws_db_instance") and change.action is not Action.DELETE:
        return 2  # holds nearly everything that runway.yaml says
    return {Action.DELETE: 1, Action.REPLACE: 3}.get(change.action, 4)


def patched_files(patch: Change) -> tuple[dict[str, str], int]:
    """The listed files with their diff markers, and how many there are in all."""
    files = {leaf.path[1]: json.loads(leaf.after.text) for leaf in patch.leaves if leaf.path[0] == "files"}
    return files, next((int(leaf.after.text) for leaf in patch.leaves if leaf.path == ("count",)), 0)


def heading(change: Change) -> str:
    if change.is_patch:
        return f"! {change.address} ({plural(patched_files(change)[1], 'file')})"
    notes = [] if change.action is Action.KEEP else [str(change.action)]
    if change.forced_by:
        notes.append(f"because of {', '.join(change.forced_by)}")
    if change.forgets:
        notes.append("the old one is forgotten")
    if change.tainted:
        notes.append("tainted")
    if change.deposed:
        notes.append("left over from a replacement")
    if change.moved_from:
        notes.append(f"moved from {change.moved_from}")
    if change.import_id is not None:
        notes.append(f"imported from {change.import_id}")
    if change.is_gone:
        notes.append("the old one is gone")
    if change.loses_data:
        notes.append("DATA IS LOST")
    return printable(f"{_MARKERS.get(change.action, '!')} {change.address} ({', '.join(notes)})")


def unmarked_heading(change: Change) -> str:
    return heading(change).partition(" ")[2]


def details(change: Change) -> list[str]:
    if change.is_patch:
        return [printable(f"{marker}     {name}") for name, marker in patched_files(change)[0].items()]
    shown: Sequence[Leaf] = masked(change).leaves
    if change.action in (Action.CREATE, Action.REPLACE):
        shown = [leaf for leaf in shown if not _is_unknown_until_created(leaf, change)]
    return [printable(_line(leaf)) for leaf in without_repeated_keys(shown)]


def as_text(stacks: Sequence[StackPlan]) -> str:
    blocks = []
    for stack in stacks:
        lines = [f"{stack.stack}: {totals(stack.changes)}"]
        for change in sorted(stack.changes, key=urgency):
            lines += [heading(change), *details(change)]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _is_unknown_until_created(leaf: Leaf, change: Change) -> bool:
    """As the ids and ARNs of a new object always are. Listing them would bury the settings."""
    return leaf.after.kind is Kind.UNKNOWN and not (leaf.path and leaf.path[0] in change.forced_by)


def without_repeated_keys(leaves: Sequence[Leaf]) -> Sequence[Leaf]:
    """`environment[PORT].name = "PORT"` says nothing that the line with its value does not."""
    names = {leaf.path for leaf in leaves if _is_its_entrys_key(leaf)}
    if not names:
        return leaves
    sizes = Counter(leaf.path[:length] for leaf in leaves for length in range(1, len(leaf.path) + 1))
    return [leaf for leaf in leaves if leaf.path not in names or sizes[leaf.path[:-1]] == 1]


def _is_its_entrys_key(leaf: Leaf) -> bool:
    if len(leaf.path) < 2 or leaf.path[-1] not in ("name", "Name", "Sid"):
        return False
    return f'"{leaf.path[-2][1:-1]}"' in (leaf.before.text, leaf.after.text)


def _line(leaf: Leaf) -> str:
    name = leaf.name or "value"
    if leaf.before.kind is Kind.ABSENT:
        return f"+     {name} = {show(leaf.after)}"
    if leaf.after.kind is Kind.ABSENT:
        return f"-     {name} = {show(leaf.before)}"
    if changed := members(leaf):
        return f"!     {name}: {changed}"
    return f"!     {name} = {' -> '.join(excerpts(leaf))}"


def members(leaf: Leaf) -> str | None:
    """What one of an IAM statement's sets gains and loses."""
    are_known = leaf.before.kind is Kind.KNOWN and leaf.after.kind is Kind.KNOWN
    if not are_known or _IAM_SETS.isdisjoint(leaf.path[-2:]):
        return None
    before, after = items(leaf.before), items(leaf.after)
    changed = [*(f"+{it}" for it in sorted(after - before)), *(f"-{it}" for it in sorted(before - after))]
    return " ".join(changed) or None


def excerpts(leaf: Leaf, longest: int = _LONGEST_VALUE) -> tuple[str, str]:
    """Both sides. Long ones are shown from where they differ."""
    old, new, differs_at = leaf.before.text, leaf.after.text, 0
    if max(len(old), len(new)) > longest:
        differs_at = next((at for at, (one, other) in enumerate(zip_longest(old, new)) if one != other), 0)
    return show(leaf.before, longest, differs_at), show(leaf.after, longest, differs_at)


def show(value: Value, longest: int = _LONGEST_VALUE, differs_at: int = 0) -> str:
    if value.kind is Kind.UNKNOWN:
        return "(known after apply)"
    if value.kind is Kind.SENSITIVE:
        return "(sensitive)"
    if len(value.text) <= longest:
        return value.text
    start = max(0, differs_at - 40)
    lead = "…" if start else ""
    return f"{lead}{value.text[start : start + longest]}… ({len(value.text):,} characters in all)"


def printable(line: str) -> str:
    """No line break, terminal escape or direction override can come from a value."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
