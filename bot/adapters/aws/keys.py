"""The KMS key that a secret is encrypted with."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.adapters.aws.clients import Clients
from bot.core.deploy.secret_keys import Key
from bot.runtime.aws_errors import DENIED, doing

if TYPE_CHECKING:
    from mypy_boto3_kms import KMSClient
    from mypy_boto3_secretsmanager import SecretsManagerClient


def read_key_of(client: Clients, secret: str) -> Key | None:
    secrets: SecretsManagerClient = client("secretsmanager")
    key_id = None
    with doing(f"look up the secret {secret}", unless=("ResourceNotFoundException",)):
        key_id = secrets.describe_secret(SecretId=secret).get("KmsKeyId")
    if not key_id:
        return None
    kms: KMSClient = client("kms")
    with doing(f"read the key {key_id}", unless=DENIED):
        try:
            found = kms.describe_key(KeyId=key_id)["KeyMetadata"]
        except kms.exceptions.NotFoundException:
            return None if "alias/" in key_id else Key(key_id, "Deleted")  # a key outlives its alias
        return None if found["KeyManager"] == "AWS" else _with_users(kms, Key(found["Arn"], found["KeyState"]))
    return None


def _with_users(kms: "KMSClient", key: Key) -> Key:
    # KMS gives no other account the policy.
    with doing(f"read who may use the key {key.id}", unless=(*DENIED, "NotFoundException")):
        policy = json.loads(kms.get_key_policy(KeyId=key.id, PolicyName="default")["Policy"])
        grants = [grant for page in kms.get_paginator("list_grants").paginate(KeyId=key.id) for grant in page["Grants"]]
        grantees = tuple(grant["GranteePrincipal"] for grant in grants if "Decrypt" in grant["Operations"])
        return replace(key, policy=policy, grantees=grantees)
    return key
