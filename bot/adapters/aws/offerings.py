"""The PostgreSQL versions and instance classes that RDS has in a region."""

from typing import TYPE_CHECKING, Any

from bot.core.deploy.postgres_versions import EngineVersion, Offer, Offerings
from bot.runtime.aws_errors import DENIED, doing

if TYPE_CHECKING:
    from mypy_boto3_rds import RDSClient
    from mypy_boto3_rds.type_defs import DBEngineVersionTypeDef, OrderableDBInstanceOptionTypeDef

_ENGINE = "postgres"
_STORAGE_TYPE = "gp3"
_UNKNOWN_VALUE = ("InvalidParameterValue", "InvalidParameterCombination")


def read_offerings(rds: "RDSClient", major: int, instance_class: str) -> Offerings | None:
    with doing("list RDS's versions and classes", unless=DENIED):
        pages = rds.get_paginator("describe_db_engine_versions").paginate(Engine=_ENGINE, IncludeAll=True)
        versions = tuple(_version(found) for page in pages for found in page["DBEngineVersions"])
        options = _options(rds, DBInstanceClass=instance_class)
        offers = tuple(Offer(it["EngineVersion"], it.get("MultiAZCapable", False)) for it in options)
        return Offerings(versions, _default(rds, major), offers)
    return None


def read_classes(rds: "RDSClient", version: str) -> set[str]:
    with doing(f"list RDS's classes for PostgreSQL {version}"):
        options = _options(rds, EngineVersion=version)
    return {option["DBInstanceClass"] for option in options}


def _default(rds: "RDSClient", major: int) -> str | None:
    try:
        answer = rds.describe_db_engine_versions(Engine=_ENGINE, EngineVersion=str(major), DefaultOnly=True)
    except rds.exceptions.ClientError as error:
        if error.response["Error"].get("Code") not in _UNKNOWN_VALUE:
            raise
        return None
    return next((found["EngineVersion"] for found in answer["DBEngineVersions"]), None)


def _options(rds: "RDSClient", **filters: Any) -> list["OrderableDBInstanceOptionTypeDef"]:
    """Those with the module's kind of disk."""
    pages = rds.get_paginator("describe_orderable_db_instance_options").paginate(Engine=_ENGINE, **filters)
    try:
        options = [option for page in pages for option in page["OrderableDBInstanceOptions"]]
    except rds.exceptions.ClientError as error:
        if error.response["Error"].get("Code") not in _UNKNOWN_VALUE:
            raise
        return []
    return [option for option in options if option.get("StorageType") == _STORAGE_TYPE]


def _version(found: "DBEngineVersionTypeDef") -> EngineVersion:
    upgrades = tuple(target["EngineVersion"] for target in found.get("ValidUpgradeTarget", []))
    return EngineVersion(found["EngineVersion"], found.get("Status") == "available", upgrades)
