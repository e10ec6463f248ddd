"""Deploys, where they are reported, and the applies that they started."""

from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from bot.adapters.store.formats.deploys import brief_of, dump_deploy, load_deploy
from bot.adapters.store.records import Records, matching, upsert_of
from bot.adapters.store.tables import applies, branches, deploy_briefs, deploy_threads, deployments, deploys, keys
from bot.core.deploy.operations import AnyOperation, GatedOperation, Operation, Status
from bot.core.spec.catalog import AppEnv


def _newest_of_each(query: "sa.Select[Any]") -> "sa.Select[Any]":
    newest = query.with_only_columns(sa.func.max(deploys.c.id)).group_by(deploys.c.app, deploys.c.env)
    return sa.select(deploys).where(deploys.c.id.in_(newest.correlate(None)))


_ALL = matching(deploys, "repository_id")
_OF_UNIT = matching(deploys, "repository_id", "app", "env")
_SUCCEEDED = deploys.c.status == Status.SUCCEEDED
_HISTORY = _OF_UNIT.order_by(deploys.c.id.desc()).limit(sa.bindparam("most"))
_SUCCESSES = _HISTORY.where(_SUCCEEDED)
_UP_TO = _OF_UNIT.where(deploys.c.id < sa.bindparam("before"))
_LAST_SUCCESS_ID = _UP_TO.where(_SUCCEEDED).with_only_columns(sa.func.max(deploys.c.id)).correlate(None)
_FROM_LAST_SUCCESS = _UP_TO.where(deploys.c.id >= _LAST_SUCCESS_ID.scalar_subquery()).order_by(deploys.c.id)
_LARGEST_ID = 2**31 - 1
_CURRENT = _newest_of_each(_ALL)
_LAST_SUCCESSES = _newest_of_each(_ALL.where(_SUCCEEDED))
_REPORTED_ON = _newest_of_each(_ALL.join(deploy_threads).where(deploy_threads.c.number == sa.bindparam("number")))
_DELIVERED = _OF_UNIT.where(_SUCCEEDED).join(deploy_threads).with_only_columns(deploy_threads.c.number)
_UNREPORTED = (
    _ALL.join(deploy_threads)
    .where(deploy_threads.c.reported_status.is_distinct_from(deploys.c.status), deploys.c.status != Status.RUNNING)
    .with_only_columns(deploy_threads.c.number)
)
_OPEN_DEPLOYMENTS = (
    sa.select(deploys, deployments.c.github_id, deployments.c.state)
    .join(deployments)
    .where(deployments.c.repository_id == sa.bindparam("repository_id"), ~deployments.c.is_final)
    .order_by(deploys.c.id)
)
_LATER = deploys.alias("later").c
_REPLACED_DEPLOYMENTS = (
    _ALL.add_columns(deployments.c.github_id, deployments.c.state)
    .join(deployments)
    .where(deployments.c.state == "success")
    .where(
        sa.exists().where(
            *(_LATER[name] == deploys.c[name] for name in ("repository_id", "app", "env")),
            _LATER.status == Status.SUCCEEDED,
            _LATER.id > deploys.c.id,
        )
    )
    .order_by(deploys.c.id.desc())
    .limit(sa.bindparam("most"))
)
_REPLACED_OF_UNIT = _REPLACED_DEPLOYMENTS.where(*(deploys.c[name] == sa.bindparam(name) for name in ("app", "env")))
_MARK = deploy_threads.update().filter_by(number=sa.bindparam("thread"))
_MARK_ONE = _MARK.filter_by(deploy_id=sa.bindparam("deploy")).values(reported_status=sa.bindparam("status"))
_EARLIER = _OF_UNIT.where(deploys.c.id < sa.bindparam("deploy")).with_only_columns(deploys.c.id)
_MARK_EARLIER = _MARK.where(deploy_threads.c.deploy_id.in_(_EARLIER)).values(
    reported_status=sa.select(deploys.c.status).where(deploys.c.id == deploy_threads.c.deploy_id).scalar_subquery()
)


@dataclass(frozen=True)
class Deployment:
    """What GitHub shows of a deploy."""

    operation: Operation
    github_id: int | None
    state: str | None


class Deploys(Records):
    def save(self, deploy: AnyOperation, entry: sa.Executable | None = None) -> AnyOperation:
        """Adds it if it has no id yet. `requested` is not touched: commands set it while a job runs."""
        values = {"status": deploy.status, "body": dump_deploy(deploy)}
        brief = {"status": deploy.status, "body": dump_deploy(brief_of(deploy))}
        save_brief = upsert_of(self._engine.dialect.name, deploy_briefs, tuple(brief))

        def write(connection: sa.Connection) -> AnyOperation:
            saved = deploy
            if deploy.id:
                connection.execute(deploys.update().filter_by(id=deploy.id).values(values))
            else:
                insert = deploys.insert().values(repository_id=self._id, requested=False, **vars(deploy.unit), **values)
                saved = replace(deploy, id=connection.execute(insert.returning(deploys.c.id)).scalar_one())
                connection.execute(
                    deployments.insert().values(repository_id=self._id, deploy_id=saved.id, is_final=False)
                )
            connection.execute(save_brief, {"deploy_id": saved.id, **brief})
            linked = connection.execute(sa.select(deploy_threads.c.number).filter_by(deploy_id=saved.id))
            for number in set(deploy.threads) - set(linked.scalars()):
                connection.execute(deploy_threads.insert().values(deploy_id=saved.id, number=number))
            if entry is not None:
                connection.execute(entry)
            return saved

        return self._transact(write)

    def forget(self, deploy: Operation) -> None:
        its_own = (applies, deployments, deploy_briefs, deploy_threads)
        parts = [table.delete().filter_by(deploy_id=deploy.id) for table in its_own]
        self._write(*parts, deploys.delete().filter_by(id=deploy.id))

    def request(self, deploy: Operation) -> None:
        self._write(deploys.update().filter_by(id=deploy.id).values(requested=True))

    def latest(self, unit: AppEnv) -> Operation | None:
        return next(iter(self.history(unit, 1)), None)

    def last_success(self, unit: AppEnv) -> Operation | None:
        return next(iter(self._load(_SUCCESSES, most=1, **vars(unit))), None)

    def last_successes(self) -> list[Operation]:
        return self._load(_LAST_SUCCESSES)

    def from_last_success(self, unit: AppEnv, before: int = _LARGEST_ID) -> list[Operation]:
        """It and those after it, oldest first. Empty if none has succeeded."""
        return self._load(_FROM_LAST_SUCCESS, before=before, **vars(unit))

    def history(self, unit: AppEnv, most: int = 200) -> list[Operation]:
        """Newest first."""
        return self._load(_HISTORY, most=most, **vars(unit))

    def current(self) -> list[Operation]:
        return self._load(_CURRENT)

    def reported_on(self, number: int) -> list[GatedOperation]:
        linked = self._load(_REPORTED_ON, number=number)
        return [operation for operation in linked if isinstance(operation, GatedOperation)]

    def delivered_pulls(self, unit: AppEnv) -> set[int]:
        """Their approvals are used up."""
        return {row.number for row in self._ours(_DELIVERED, **vars(unit))}

    def unreported_threads(self) -> set[int]:
        return {row.number for row in self._ours(_UNREPORTED)}

    def mark_reported(self, number: int, deploy: Operation) -> None:
        """As it was when the report was written, and with it every deploy that it superseded."""
        link = {"thread": number, "deploy": deploy.id}

        def write(connection: sa.Connection) -> None:
            connection.execute(_MARK_EARLIER, {"repository_id": self._id, **vars(deploy.unit), **link})
            connection.execute(_MARK_ONE, {"status": deploy.status, **link})

        self._transact(write)

    def open_deployments(self) -> list[Deployment]:
        """Those whose last state has not been posted, oldest first."""
        return [Deployment(load_deploy(row), row.github_id, row.state) for row in self._ours(_OPEN_DEPLOYMENTS)]

    def replaced_deployments(self, most: int, unit: AppEnv | None = None) -> list[Deployment]:
        """Those that were last shown as live, though a later deploy has succeeded. Newest first."""
        query, key = (_REPLACED_OF_UNIT, vars(unit)) if unit else (_REPLACED_DEPLOYMENTS, {})
        return [Deployment(load_deploy(row), row.github_id, row.state) for row in self._ours(query, most=most, **key)]

    def save_deployment(self, deploy: Operation, github_id: int | None, state: str | None, is_final: bool) -> None:
        self._put(deployments, {"deploy_id": deploy.id}, github_id=github_id, state=state, is_final=is_final)

    def branch_tip(self, name: str) -> str | None:
        row = self._one(branches, name=name)
        return row.tip if row else None

    def save_branch_tip(self, name: str, tip: str) -> None:
        self._put(branches, {"name": name}, tip=tip)

    def has_all_apps_of(self, env: str) -> bool:
        """Whether the environment's bucket has been searched for apps that have no record here."""
        return bool(self._rows(matching(keys, "name"), name=self._search_key(env)))

    def mark_has_all_apps_of(self, env: str) -> None:
        self._upsert(keys, {"name": self._search_key(env)}, {"value": "done"})

    def _search_key(self, env: str) -> str:
        return f"searched {self._id} {env}"

    def _load(self, query: sa.Executable, **parameters: object) -> list[Operation]:
        return [load_deploy(row) for row in self._ours(query, **parameters)]
