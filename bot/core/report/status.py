"""What `runway status` prints."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from bot.core.deploy.status import APP_PROCESS, LiveJob, LiveService, Status, Stop
from bot.core.report.diff import printable
from bot.core.times import iso_time

_MOST_STOPS = 5
Row = tuple[str, ...]


def in_full(status: Status, region: str, now: float) -> str:
    app = status.app
    urls = [
        (f"{url}{' (internal)' if it.route.is_internal else ''}", "" if it.process == APP_PROCESS else it.process)
        for it in app.services
        if it.route
        for url in it.route.urls
    ]
    processes = [(it.process, _counts(it), _images(it)) for it in app.services]
    processes += [(it.process, _when(it), f"{it.image}  {_runs(it, now)}") for it in app.jobs]
    sections = [
        [f"! {it.process}: {it.text}" if it.process else f"! {it.text}" for it in status.findings],
        _aligned(urls),
        _aligned(processes),
        _stops(status),
        list(_consoles(status, region)),
    ]
    body = "\n\n".join("\n".join(f"  {printable(line)}" for line in lines) for lines in sections if lines)
    return f"{printable(str(app.unit))}: {status.health}\n{body}"


def in_brief(statuses: Sequence[Status]) -> str:
    rows: list[Row] = [("APP", "ENV", "HEALTH", "TASKS", "IMAGE")]
    for status in statuses:
        services = status.app.services
        tasks = f"{sum(it.running for it in services)}/{sum(it.desired for it in services)}"
        image = next((_images(it) for it in services if it.process == APP_PROCESS), "")
        rows.append((status.app.unit.app, status.app.unit.env, status.health, tasks, image))
    unread = dict.fromkeys(error for status in statuses for error in status.app.unread)
    return "\n".join(map(printable, [*_aligned(rows), *(f"! {error}" for error in unread)]))


def as_data(status: Status, region: str, now: float) -> dict[str, object]:
    app = status.app
    return {
        "app": app.unit.app,
        "env": app.unit.env,
        "health": status.health,
        "findings": [{"health": it.health, "process": it.process or None, "text": it.text} for it in status.findings],
        "services": [_service_data(it, region) for it in app.services],
        "jobs": [_job_data(it, now) for it in app.jobs],
    }


def _service_data(service: LiveService, region: str) -> dict[str, object]:
    route = service.route
    return {
        "process": service.process,
        "cluster": service.cluster,
        "service": service.name,
        "running": service.running,
        "pending": service.pending,
        "desired": service.desired,
        "urls": route.urls if route else [],
        "internal": bool(route and route.is_internal),
        "tasks": [{"id": it.id, "image": it.image, "digest": it.digest} for it in service.tasks],
        "rollouts": [
            {"image": it.image, "state": it.state.lower(), "reason": it.reason, "primary": it.is_primary}
            for it in service.deployments
        ],
        "stopped": list(map(_stop_data, service.stops)),
        "exec": service.has_exec,
        "console": _console_command(service, region),
    }


def _job_data(job: LiveJob, now: float) -> dict[str, object]:
    schedule, last = job.schedule, job.last_run
    next_run = schedule.next_run(now) if schedule else None
    ended = last and {"started": iso_time(last.started_at), "outcome": last.outcome, "reason": last.reason}
    return {
        "process": job.process,
        "image": job.image,
        "schedule": schedule.cron if schedule else None,
        "timezone": schedule.timezone if schedule else None,
        "next_run": iso_time(next_run) if next_run else None,
        "running": job.is_running,
        "last_run": ended,
    }


def _stop_data(stop: Stop) -> dict[str, object]:
    return {"task": stop.task, "at": iso_time(stop.at), "reason": stop.reason, "failed": stop.has_failed}


def _counts(service: LiveService) -> str:
    starting = f", {service.pending} starting" if service.pending else ""
    return f"{service.running}/{service.desired} running{starting}"


def _images(service: LiveService) -> str:
    """Those of the running tasks, and not the one that the service is asked to run."""
    images = Counter(it.image for it in service.tasks)
    if len(images) > 1:
        return ", ".join(f"{image} ({count})" for image, count in sorted(images.items()))
    return next(iter(images), "-")


def _when(job: LiveJob) -> str:
    return f"{job.schedule.cron} {job.schedule.timezone}" if job.schedule else "on request"


def _runs(job: LiveJob, now: float) -> str:
    parts = ["running now"] if job.is_running else []
    if last := job.last_run:
        parts.append(f"last run {iso_time(last.started_at)} {last.outcome}")
    if job.schedule and (next_run := job.schedule.next_run(now)):
        parts.append(f"next {iso_time(next_run)}")
    return ", ".join(parts) or "no run on record"


def _stops(status: Status) -> list[str]:
    stops = [(it.process, stop) for it in status.app.services for stop in it.stops]
    # Failures first, so that a rollout's ordinary stops do not push them out.
    stops.sort(key=lambda it: (not it[1].has_failed, -it[1].at))
    rows = [(f"  {iso_time(stop.at)}", process, stop.task[:8], stop.reason) for process, stop in stops[:_MOST_STOPS]]
    more = [f"  and {len(stops) - _MOST_STOPS} more, which --json lists"] if len(stops) > _MOST_STOPS else []
    return ["Recently stopped:", *_aligned(rows), *more] if stops else []


def _consoles(status: Status, region: str) -> Iterator[str]:
    unit = status.app.unit
    restart = f"Comment `/runway restart {unit.app} {unit.env}` on a pull request to replace them."
    for service in status.app.services:
        with_exec = [it for it in service.tasks if it.has_exec]
        command = _console_command(service, region)
        if with_exec and not service.has_exec:
            yield f"ECS Exec is off for {service.process}, but tasks that started earlier still allow it. {restart}"
        elif command:
            yield from (f"Console in {service.process}:", f"  {command}")
        elif with_exec:
            yield f"ECS Exec is on for {service.process}, but its agent does not run in any task yet."
        elif service.has_exec and service.tasks:
            yield f"ECS Exec is on for {service.process}, but its tasks started before that. {restart}"


def _console_command(service: LiveService, region: str) -> str | None:
    task = next((it for it in service.tasks if it.takes_console), None)
    if task is None:
        return None
    place = ("--region", region, "--cluster", service.cluster, "--task", task.id, "--container", "app")
    return shlex.join(("aws", "ecs", "execute-command", *place, "--interactive", "--command", "/bin/sh"))


def _aligned(rows: Sequence[Row]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
