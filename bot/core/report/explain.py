"""Changes in the words of runway.yaml, most dangerous first. Every change is at least named."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.core.plans.exposure import items
from bot.core.plans.model import ABSENT, UNKNOWN, Action, Change, Kind, Leaf, StackPlan, Value
from bot.core.plans.risk import Risk, assess, changes_target_group, hosts, lists_jobs
from bot.core.report import builds, diff, paths
from bot.core.report.keys import NOUNS, own_variables, setting_leaves
from bot.core.report.left_behind import left_behind
from bot.core.report.masking import masked
from bot.core.report.resources import resource_lines

_TASKS = "aws_ecs_task_definition"
_LONGEST_VALUE = 160
_MOST_LISTED = 6
_OWN_KEYS = r"(command|cpu|memory|count|variables|singleton|image|port|health_check|schedule|timezone|timeout)[.:]"
_NAMED_BY = {
    "aws_acm_certificate": ("subject_alternative_names",),
    "aws_db_instance": ("engine", "engine_version", "instance_class"),
    "aws_elasticache_replication_group": ("node_type",),
    "aws_iam_policy": ("name",),
    "aws_iam_role_policy_attachment": ("policy_arn",),
}


@dataclass(frozen=True)
class Entry:
    risk: Risk
    text: str
    reason: str


def explain(changes: Sequence[Change], beside: Sequence[Change] = ()) -> list[Entry]:
    """`beside` are the plan's other changes, which are listed elsewhere."""
    replaces = any(change.action is Action.REPLACE for change in (*changes, *beside))
    assessed = sorted(((assess(it), masked(it)) for it in changes), key=lambda it: (it[0].rank, diff.urgency(it[1])))
    entries: Counter[Entry] = Counter()
    plain: dict[Action, Counter[str]] = {Action.CREATE: Counter(), Action.DELETE: Counter()}
    shared = {leaf for _, it in assessed if it.type == _TASKS and not _owner(it) for leaf in it.leaves}
    is_moving = any(it.type == "aws_ecs_service" and changes_target_group(it) for it in changes)
    path_edits = paths.PathEdits(changes)
    entries.update(Entry(Risk.DATA_LOSS, text, reason) for text, reason in left_behind(changes))
    for rule, change in assessed:
        is_routine = rule.risk is Risk.ROUTINE
        if lines := resource_lines(change, _edit):
            entries.update({Entry(rule.risk, diff.printable(text), rule.reason) for text in lines} - entries.keys())
            continue
        if change.is_output and (entries or any(plain.values())):
            continue  # it follows from what is already listed
        if access := _access(change):  # said once, though the release's role gets it too
            for text in access:
                entries[Entry(rule.risk, diff.printable(text), rule.reason)] = 1
        elif paths.is_about_a_path(change):
            entries.update(Entry(rule.risk, diff.printable(text), why) for text, why in path_edits.of(change, rule))
        elif (
            is_moving and (change.type, change.action) == ("aws_lb_target_group", Action.CREATE) and not change.process
        ):
            # With no old value beside it, an edit of the health check would otherwise not show.
            text = "; ".join(["target group: create", *_settings(change)[0]])
            entries[Entry(rule.risk, diff.printable(text), rule.reason)] = 1
        elif change.action in plain and is_routine and not _stands_out(change):
            plain[change.action][NOUNS.get(change.type, change.type)] += 1
        else:
            describe = partial(_describe_other, shared=shared) if _owner(change) else _describe
            texts = describe(change, follows=replaces and is_routine)
            entries.update(Entry(rule.risk, diff.printable(text), rule.reason) for text in texts)
    for action, nouns in plain.items():
        if nouns:
            listed = [_times(noun, count) for noun, count in sorted(nouns.items())]
            entries[Entry(Risk.ROUTINE, diff.printable(f"{action}: {_some(listed, 20)}"), "")] += 1
    merged = (replace(entry, text=_times(entry.text, count)) for entry, count in entries.items())
    return sorted(merged, key=lambda entry: (entry.risk, _group(entry.text)))


def _group(text: str) -> tuple[bool, str]:
    """The app's own lines come first, then those of each process, then what is only counted."""
    process = re.match(r"(workers|services|jobs)\b(\.[\w-]+)?", text)
    return text.startswith(("create: ", "delete: ")), process[0] if process else ""


def explain_stacks(stacks: Iterable[StackPlan]) -> list[Entry]:
    return explain([change for stack in stacks for change in stack.changes])


def _times(text: str, count: int) -> str:
    return text if count == 1 else f"{text} ({count})"


def as_text(entries: Sequence[Entry]) -> str:
    return "".join(
        f"  {it.risk}: {it.text}. {it.reason}\n" if it.risk < Risk.ROUTINE else f"  {it.text}\n" for it in entries
    )


def _stands_out(change: Change) -> bool:
    if change.action is Action.DELETE:
        return change.type in ("aws_sfn_state_machine", "aws_scheduler_schedule") and change.process is not None
    types = (
        _TASKS,
        "aws_db_instance",
        "aws_elasticache_replication_group",
        "aws_appautoscaling_target",
        "aws_lb_listener_rule",
        "patch",
    )
    return change.action is Action.CREATE and (
        change.type in types or builds.has_settings(change) or bool(_set_by_process(change))
    )


def _set_by_process(change: Change) -> list[str]:
    """What a new resource of a worker, a service or a job shows of its keys."""
    settings = _settings(change)[0] if change.process else []
    return [line for line in settings if line.startswith(("singleton", "schedule", "time", "health_check:"))]


def _owner(change: Change) -> str | None:
    """The key of runway.yaml that it belongs to, unless it is the app's own."""
    if change.process:
        return ".".join(change.process)
    return "release" if change.is_of_release else None


def grant_name(change: Change) -> str | None:
    found = re.search(r'\.aws_iam_role_policy\.grant\["([^"]+)"\]$', change.address)
    return found[1] if found else None


def _access(change: Change) -> list[str]:
    """What the app may do, if the change is of one of Runway's own policies."""
    if not change.type.startswith("aws_iam_"):
        return []
    if lines := builds.secrets_access(change):
        return lines
    if name := grant_name(change):
        return [_grant(change, name)]
    if words := _other_access(change):
        return [words]
    if change.is_file_access and change.action is Action.CREATE:
        return ["storage: the app can read and write its own files"]
    if change.is_file_access and change.action is Action.DELETE:
        return ["storage: the app can no longer read or write its files"]
    if change.is_file_access and change.action in (Action.UPDATE, Action.REPLACE):
        return ["storage: the app's access to its own files changes"]
    if _only_changes_what_is_pulled(change):
        before, after = (_repositories(side) for leaf in change.leaves for side in (leaf.before, leaf.after))
        edits = (("can pull", after - before), ("can no longer pull", before - after))
        return [f"image: the app {verb} from {_some(sorted(names))}" for verb, names in edits if names]
    return []


def _other_access(change: Change) -> str | None:
    verb = {Action.CREATE: "can", Action.DELETE: "can no longer"}.get(change.action)
    if verb and (shared := re.search(r'\.shared_secrets\["(.+)"\]$', change.address)):
        return f"secrets: the app {verb} read the shared secret {shared[1]}"
    if verb and change.address.endswith(".aws_iam_role_policy.shell[0]"):
        return f"exec: a shell {verb} be opened in the app's tasks"
    return "jobs: their runner can start those that are declared" if lists_jobs(change) else None


def _only_changes_what_is_pulled(change: Change) -> bool:
    paths = [leaf.path[-2:] for leaf in change.leaves if leaf.after.kind is Kind.KNOWN]
    is_update = change.action is Action.UPDATE and change.address.endswith(".aws_iam_role_policy.execution")
    return is_update and len(change.leaves) == 1 and paths == [("[PullImage]", "Resource")]


def _repositories(arns: Value) -> set[str]:
    pattern = r"^arn:[\w-]+:ecr:([\w-]+):(\d+):repository/(.+)"
    return {re.sub(pattern, r"the ECR repository \3 (account \2, \1)", arn) for arn in items(arns)}


def _grant(change: Change, name: str) -> str:
    if change.action is Action.DELETE:
        return f"grants.{name}: removed"
    if change.action is not Action.CREATE:
        return f"grants.{name}: {_some(_edits(change, change.leaves)) or change.action}"
    actions, resources = (
        _some(sorted(item for leaf in change.leaves if leaf.path[-1] == part for item in items(leaf.after)))
        for part in ("Action", "Resource")
    )
    return f"grants.{name}: allows {actions} on {resources}"


def _describe_other(change: Change, follows: bool, shared: Collection[Leaf]) -> list[str]:
    """A process or the release, less what it only has from the app. `shared` is what changes in the app's own tasks."""
    owner = _owner(change)
    if change.type == _TASKS and change.action is Action.CREATE:
        change = replace(change, leaves=_own_leaves(change, shared))
    elif change.type == _TASKS and any(it in shared and it.after != UNKNOWN for it in change.leaves):
        change = replace(change, leaves=tuple(it for it in change.leaves if it not in shared))
        if not any(it.after != UNKNOWN and it.after != ABSENT for it in change.leaves) and not _settings(change)[0]:
            return []
    lines = _describe(change, follows)
    if change.is_of_release:
        lines = [line.removeprefix("command: ").removesuffix(", rolling deploy") for line in lines]
    return [f"{owner}{'.' if change.process and re.match(_OWN_KEYS, line) else ': '}{line}" for line in lines]


def _own_leaves(change: Change, shared: Collection[Leaf]) -> tuple[Leaf, ...]:
    """Of a new task definition."""
    found, section = setting_leaves(change)[0], change.process[0] if change.process else None
    keys = {"command", *own_variables(change), *(("image", "port") if section == "services" else ())}
    keys |= {key for key in ("cpu", "memory") if section and found.get(key) not in shared}
    return tuple(leaf for key, leaf in found.items() if key in keys)


def _describe(change: Change, follows: bool) -> list[str]:
    """With `follows`, a value that is not known yet only points at a replacement, which has its own entry."""
    noun = change.address if change.is_of_a_resource else NOUNS.get(change.type, change.address)
    if change.is_patch:
        files, count = diff.patched_files(change)
        return [f"source: {_some([name[-_LONGEST_VALUE:] for name in files], total=count)}"]
    if change.action is Action.DELETE:
        return [f"{noun}: delete"]
    if change.action not in (Action.CREATE, Action.UPDATE, Action.REPLACE) or change.is_output:
        return [diff.unmarked_heading(change)]
    settings, others = _settings(change)
    if change.action is Action.CREATE:
        if change.type in (_TASKS, "aws_appautoscaling_target", builds.PROJECT) and not change.is_of_a_resource:
            return settings
        if own := _set_by_process(change):
            return own
        named = [_value(leaf.after) for leaf in change.leaves if leaf.path[0] in _NAMED_BY.get(change.type, ())]
        created = f"{noun}: create {_some([*sorted(hosts(change)[0]), *named])}".rstrip()
        return ["; ".join([created, *(line for line in settings if line.startswith("expose:"))])]
    if change.type == _TASKS:
        lines = [*settings, *(f"{noun}: {edit}" for edit in _edits(change, others))]
        effect = "from the next run" if change.process and change.process[0] == "jobs" else "rolling deploy"
        return [f"{line}, {effect}" for line in lines or [f"{noun}: {_replacement(change)}"]]
    if change.action is Action.REPLACE:
        rest = [
            it for it in others if it.path[0] not in change.forced_by and (it.before.text, it.after) != ("0", ABSENT)
        ]
        parts = [f"{noun}: {_replacement(change)}", *settings]
        if edits := _edits(change, rest):
            parts.append(_some(edits))
        return ["; ".join(parts)]
    if change.type == "aws_ecs_service" and changes_target_group(change):
        settings.insert(0, f"{noun}: moves to a new target group")
        others = [leaf for leaf in others if leaf.path[-1] not in ("target_group_arn", "task_definition")]
    if follows and change.leaves:
        others = [leaf for leaf in others if leaf.after != UNKNOWN]
        if not others:
            return settings
    if settings and not others:
        return settings
    return [*settings, f"{noun}: {_some(_edits(change, others)) or 'update'}"]


def _settings(change: Change) -> tuple[list[str], list[Leaf]]:
    if change.is_of_a_resource:
        return [], list(change.leaves)
    found, others = setting_leaves(change)
    lines = [
        f"{key[:_LONGEST_VALUE]}: {_edit(it, quoted='variables' in key.split('.')[:3])}" for key, it in found.items()
    ]
    return lines, others


def _edits(change: Change, leaves: Sequence[Leaf]) -> list[str]:
    gained, lost = hosts(change)
    shown = [leaf for leaf in diff.without_repeated_keys(leaves) if "host_header" not in leaf.path]
    shown = [leaf for leaf in shown if leaf.after != UNKNOWN or change.action is Action.UPDATE]
    if any(leaf.path[0] == "tags" for leaf in shown):
        shown = [leaf for leaf in shown if leaf.path[0] != "tags_all"]
    edits = [f"{leaf.name[:_LONGEST_VALUE]} {_edit(leaf)}" for leaf in shown]
    return [*(f"add {host}" for host in sorted(gained)), *(f"remove {host}" for host in sorted(lost)), *edits]


def _replacement(change: Change) -> str:
    cause = ", ".join(change.forced_by) or ("a failed creation" if change.tainted else "")
    return f"replace because of {cause}" if cause else "replace"


def _edit(leaf: Leaf, quoted: bool = False) -> str:
    if members := diff.members(leaf):
        return members[: 2 * _LONGEST_VALUE]
    before, after = diff.excerpts(leaf, _LONGEST_VALUE)
    if not quoted:
        before, after = _bare(before), _bare(after)
    if leaf.before == ABSENT:
        return after
    return f"{before} → {'(removed)' if leaf.after == ABSENT else after}"


def _value(value: Value) -> str:
    return _bare(diff.show(value, _LONGEST_VALUE)) if value.kind is not Kind.ABSENT else ""


def _bare(text: str) -> str:
    """Without its quotes if it is one plain word. An ARN loses the part that is the same all over the account."""
    if re.fullmatch(r'"[\w@/*][\w:/.@*=+-]*"', text, re.ASCII):
        secret = re.fullmatch(r"arn:aws:secretsmanager:[\w-]+:\d+:secret:(.*?)(?::([^:]+)::)?", text[1:-1])
        if secret is None:
            return text[1:-1]
        return f"{secret[1]} (key {secret[2]})" if secret[2] else secret[1]
    return text


def _some(items: Sequence[str], most: int = _MOST_LISTED, total: int | None = None) -> str:
    return diff.first_few(items, most, total)
