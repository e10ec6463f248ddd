"""Putting jobs in the queues, and seeing what waits there. It needs no running engine."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import sqlalchemy as sa
import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from bot.adapters.store import commands, sqlite
from bot.adapters.store.database import is_shared
from bot.adapters.store.records import patiently
from bot.core.events import Repository
from bot.core.spec.catalog import AppEnv
from bot.flows.jobs import CommandJob, Job, TooManyCommands
from bot.jobs import dispatch
from bot.jobs.payloads import dump_job
from bot.jobs.pickles import refuse_pickles
from bot.runtime import threads
from bot.runtime.settings import BotSettings

T = TypeVar("T")
AnyJob = TypeVar("AnyJob", bound=Job)
NAME, WORKFLOW = "runway", "runway.job"
SCHEMA = "dbos"
"""Of DBOS's tables, on PostgreSQL."""
# DBOS would hash the code, and so strand queued jobs at every upgrade.
VERSION = "v1"
# Longer than GitHub can redeliver, because a finished job's id is what recognises its delivery.
_KEEP = timedelta(days=8)
_ANSWER_SECONDS = 3
_STEP_BACK_SECONDS = 0.25
_COLUMNS = (
    *("workflow_uuid", "status", "queue_name", "queue_partition_key", "executor_id", "created_at"),
    "delay_until_epoch_ms",
)
# DBOS's indexes leave out finished jobs, and SQLite uses one only for a query that repeats its condition word for word.
_UNFINISHED = tuple(sa.literal_column(f"'{status}'", sa.Text) for status in ("ENQUEUED", "PENDING"))


class Queues:
    """The flows' Scheduler. A job's id is REPOSITORY:KIND:ANYTHING, so that a query can tell both."""

    def __init__(self, settings: BotSettings, database: sa.Engine) -> None:
        refuse_pickles()
        self._settings, self._database = settings, database
        # A client, even beside a running engine: it fails at once when the database is down, where DBOS itself waits.
        self._client = DBOSClient(
            system_database_url=settings.database,
            system_database_engine=database,
            application_name=NAME,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
            lazy=True,
        )
        # DBOS can list jobs, but neither by key nor as counts. Nor can it delay one that is already in its queue.
        schema = SCHEMA if is_shared(database) else None
        self._jobs = sa.table("workflow_status", *map(sa.column, _COLUMNS), schema=schema)
        self._is_unfinished = self._jobs.c.status.in_(_UNFINISHED)
        self._startable = self._waiting_behind_none(self._jobs.c.queue_name).distinct()
        self._seen: dict[str, set[str]] = {}
        self._callers = ThreadPoolExecutor(16, "database")

    def submit(self, job: Job, delivery: str | None = None) -> None:
        if delivery is None:
            self.enqueue(job)
        elif is_shared(self._database):
            self._promptly(lambda: self._deliver(job, delivery))
        else:
            with sqlite.urgently():
                self._deliver(job, delivery)

    def submit_later(self, job: Job, seconds: float) -> None:
        self.enqueue(job, f"{dispatch.lane(job)[1]}:{int(time.time() / seconds)}", delay=seconds)

    def enqueue(self, job: Job, name: str | None = None, *, attempt: int = 0, delay: float | None = None) -> None:
        """Of jobs with the same name, only the first is stored. Only a running job waits out a database outage."""
        queue, key = dispatch.lane(job)
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": _id_of(job, name or str(uuid.uuid4())),
            "queue_name": queue,
            "queue_partition_key": key,
            "app_version": VERSION,
        }
        if delay:
            options["delay_seconds"] = delay
        arguments = dump_job(job), attempt, structlog.contextvars.get_contextvars().get("delivery")

        def store() -> object:
            return self._client.enqueue(options, *arguments)

        patiently(store) if self._is_in_a_job() else store()
        wake(queue)

    def not_yet_queued(self, jobs: Iterable[AnyJob], name: str) -> list[AnyJob]:
        """Those that no worker has stored under this name."""
        ids = {_id_of(job, name): job for job in jobs}
        query = self._ids().where(self._jobs.c.workflow_uuid.in_(list(ids)))
        stored = {job_id for (job_id,) in self._rows(query)}
        return [job for job_id, job in ids.items() if job_id not in stored]

    def has_news(self, repository: Repository, number: int) -> bool:
        key = dispatch.thread_key(repository.id, number)
        waiting, seen = self._waiting(dispatch.THREADS, key, "review"), self._seen.get(key, set())
        if waiting:
            self._seen[key] = waiting
        else:
            self._seen.pop(key, None)
        return bool(waiting - seen)

    def clear_news(self, repository: Repository, number: int) -> None:
        self.has_news(repository, number)

    def has_rollback(self, unit: AppEnv) -> bool:
        """One that has its turn may still be waiting, for a Kubernetes Job that another worker started."""
        query = self._ids(queue_name=dispatch.DEPLOYS, queue_partition_key=dispatch.unit_key(unit))
        unfinished = patiently(lambda: self._rows(query.where(self._jobs.c.status.in_(_UNFINISHED))))
        return any(":rollback:" in job_id for (job_id,) in unfinished)

    def is_rollback_starved(self) -> bool:
        return self._could_start(dispatch.DEPLOYS, self._jobs.c.workflow_uuid.like("%:rollback:%"), 2)

    def is_preview_starved(self, unit: AppEnv) -> bool:
        return self._could_start(dispatch.PREVIEWS, self._jobs.c.queue_partition_key == dispatch.unit_key(unit), 2)

    def make_room(self, queue: str, finishing: Repository, places: int) -> None:
        """As a job ends: if more wait than there are free `places`, those are for the repositories with least running.

        DBOS picks among keys at random, so the repository with the most of them would get most turns.
        """
        startable = self._waiting_behind_none(self._jobs.c.workflow_uuid).where(self._jobs.c.queue_name == queue)
        if len(self._rows(startable.limit(places + 1))) <= places:
            return
        running = self._rows(self._ids(queue_name=queue, status="PENDING").where(self._is_unfinished))
        shares = Counter(job_id.partition(":")[0] for (job_id,) in running)
        for least in sorted({1, shares[str(finishing.id)]} - {0}):
            served = [self._jobs.c.workflow_uuid.startswith(f"{it}:") for it, n in shares.items() if n >= least]
            if served and self._could_start(queue, ~sa.or_(*served)):
                self._step_back(queue, sa.or_(*served))
                return

    def with_a_job_to_start(self) -> list[str]:
        """The queues in which a job waits, and none with its key runs."""
        return [queue for (queue,) in self._rows(self._startable)]

    def is_running_on(self, job_id: str, worker: str) -> bool:
        query = self._ids(workflow_uuid=job_id, status="PENDING", executor_id=worker)
        return bool(patiently(lambda: self._rows(query)))

    def busy_workers(self) -> set[str]:
        query = sa.select(self._jobs.c.executor_id).where(self._jobs.c.status == "PENDING").distinct()
        return {worker for (worker,) in self._rows(query)}

    def depths(self) -> dict[str, int]:
        jobs = self._jobs.c
        query = sa.select(jobs.queue_name, sa.func.count()).where(jobs.status.in_(("ENQUEUED", "DELAYED")))
        found = self._promptly(lambda: self._rows(query.group_by(jobs.queue_name)))
        return dict.fromkeys(dispatch.QUEUES, 0) | dict(found)

    def prune(self) -> None:
        end = (datetime.now(UTC) - _KEEP).isoformat()
        while old := self._client.list_workflows(
            status=["SUCCESS", "ERROR"], end_time=end, limit=2000, load_input=False, load_output=False
        ):
            self._client.delete_workflows([workflow.workflow_id for workflow in old])

    def _is_in_a_job(self) -> bool:
        return bool(DBOS.workflow_id)

    def _deliver(self, job: Job, delivery: str) -> None:
        if isinstance(job, CommandJob):
            most, comment = self._settings.commands_per_minute, job.comment
            at = comment.at if job.was_missed else None
            place = commands.count_in(self._database, job.repository.id, comment.author, delivery, at)
            if place > most + 1:
                raise TooManyCommands(f"{comment.author} has given more than {most} commands in a minute.")
            job = replace(job, is_over_limit=place > most)
        with structlog.contextvars.bound_contextvars(delivery=delivery):
            self.enqueue(job, f"delivery-{delivery}")

    def _promptly(self, action: Callable[[], T]) -> T:
        """A server that has frozen, unlike one that is down, would keep a request for ever."""
        future = threads.start(self._callers, action)
        try:
            return future.result(_ANSWER_SECONDS)
        finally:
            future.cancel()

    def _step_back(self, queue: str, which: sa.ColumnElement[bool]) -> None:
        """Delays those waiting jobs for a moment. DBOS brings them back by itself, in their order, within a second."""
        jobs, until = self._jobs.c, int((time.time() + _STEP_BACK_SECONDS) * 1000)
        waiting = self._ids(queue_name=queue, status="ENQUEUED").where(self._is_unfinished, which)
        waiting = waiting.where(~jobs.workflow_uuid.like("%:rollback:%")).correlate(None)
        delay = self._jobs.update().where(jobs.workflow_uuid.in_(waiting.with_for_update(skip_locked=True)))
        with self._database.begin() as connection:
            connection.execute(delay.values(status="DELAYED", delay_until_epoch_ms=sa.literal(until, sa.BigInteger)))

    def _could_start(self, queue: str, which: sa.ColumnElement[bool], seconds: float = 0) -> bool:
        jobs = self._jobs.c
        has_waited = jobs.created_at <= sa.literal(int((time.time() - seconds) * 1000), sa.BigInteger)
        query = self._waiting_behind_none(jobs.workflow_uuid).where(jobs.queue_name == queue, which, has_waited)
        return bool(patiently(lambda: self._rows(query.limit(1))))

    def _waiting_behind_none(self, column: sa.ColumnElement[Any]) -> "sa.Select[Any]":
        jobs, running = self._jobs.c, self._jobs.alias().c
        is_behind = sa.exists().where(
            running.status.in_(_UNFINISHED),
            running.status == "PENDING",
            running.queue_name == jobs.queue_name,
            running.queue_partition_key == jobs.queue_partition_key,
        )
        return sa.select(column).where(jobs.status.in_(_UNFINISHED), jobs.status == "ENQUEUED", ~is_behind)

    def _waiting(self, queue: str, key: str, kind: str) -> set[str]:
        query = self._ids(status="ENQUEUED", queue_name=queue, queue_partition_key=key)
        return {job_id for (job_id,) in patiently(lambda: self._rows(query)) if f":{kind}:" in job_id}

    def _ids(self, **columns: str) -> "sa.Select[Any]":
        return sa.select(self._jobs.c.workflow_uuid).where(*(self._jobs.c[name] == it for name, it in columns.items()))

    def _rows(self, query: sa.Executable) -> list[Any]:
        with self._database.connect() as connection:
            return list(connection.execute(query))


def _id_of(job: Job, name: str) -> str:
    return f"{job.repository.id}:{job.kind}:{name}"


def wake(queue: str) -> None:
    with suppress(Exception):  # only a shortcut: the queue is polled anyway
        DBOS.wake_queue(queue)
