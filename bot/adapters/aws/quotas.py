"""How much of a quota is used. Each service tells its own limit, raised or not, so Service Quotas is not asked."""

from typing import TYPE_CHECKING

from bot.adapters.aws.clients import Clients
from bot.core.plans.quotas import Quota, Usage
from bot.core.stacks.balancers import Balancer
from bot.runtime.aws_errors import DENIED, doing

if TYPE_CHECKING:
    from mypy_boto3_elbv2 import ElasticLoadBalancingv2Client
    from mypy_boto3_rds import RDSClient

_RDS_NAMES = {Quota.DATABASES: "DBInstances", Quota.SUBNET_GROUPS: "DBSubnetGroups"}
_ELB_NAMES = {
    Quota.RULES: "rules-per-application-load-balancer",
    Quota.CERTIFICATES: "certificates-per-application-load-balancer",
}


class Quotas:
    def __init__(self, client: Clients) -> None:
        self._client = client

    def usage(self, quota: Quota, balancer: Balancer | None) -> Usage | None:
        with doing(f"read the quota of {quota.noun}", unless=DENIED):
            if balancer:
                return self._of_balancer(quota, balancer)
            return self._of_iam() if quota is Quota.ROLES else self._of_rds(quota)
        return None

    def _of_iam(self) -> Usage:
        summary = self._client("iam").get_account_summary()["SummaryMap"]
        return Usage(summary["Roles"], summary["RolesQuota"])

    def _of_rds(self, quota: Quota) -> Usage:
        rds: RDSClient = self._client("rds")
        found = {it["AccountQuotaName"]: it for it in rds.describe_account_attributes()["AccountQuotas"]}
        return Usage(found[_RDS_NAMES[quota]]["Used"], found[_RDS_NAMES[quota]]["Max"])

    def _of_balancer(self, quota: Quota, balancer: Balancer) -> Usage:
        arn = balancer.listener_arn.replace(":listener/", ":loadbalancer/").rpartition("/")[0]
        if quota is Quota.TARGET_GROUPS:
            groups = self._elb.get_paginator("describe_target_groups").paginate(LoadBalancerArn=arn)
            return Usage(sum(len(page["TargetGroups"]) for page in groups), quota.default)  # AWS does not raise it
        pages = self._elb.get_paginator("describe_listeners").paginate(LoadBalancerArn=arn)
        listeners = [listener for page in pages for listener in page["Listeners"]]
        if quota is Quota.RULES:
            used = sum(self._rules_on(it["ListenerArn"]) for it in listeners)
        else:
            used = sum(self._certificates_on(it["ListenerArn"]) for it in listeners if it["Protocol"] == "HTTPS")
        return Usage(used, self._limit(quota))

    def _rules_on(self, listener_arn: str) -> int:
        pages = self._elb.get_paginator("describe_rules").paginate(ListenerArn=listener_arn)
        return sum(not rule.get("IsDefault") for page in pages for rule in page["Rules"])

    def _certificates_on(self, listener_arn: str) -> int:
        pages = self._elb.get_paginator("describe_listener_certificates").paginate(ListenerArn=listener_arn)
        listed = [certificate for page in pages for certificate in page["Certificates"]]
        # The default one does not count, and may be listed a second time as an ordinary one.
        return len({it["CertificateArn"] for it in listed} - {it["CertificateArn"] for it in listed if it["IsDefault"]})

    def _limit(self, quota: Quota) -> int:
        pages = self._elb.get_paginator("describe_account_limits").paginate()
        limits = {it["Name"]: it["Max"] for page in pages for it in page["Limits"]}
        return int(limits.get(_ELB_NAMES[quota], quota.default))

    @property
    def _elb(self) -> "ElasticLoadBalancingv2Client":
        client: ElasticLoadBalancingv2Client = self._client("elbv2")
        return client
