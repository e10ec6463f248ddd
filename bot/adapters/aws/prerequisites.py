"""The certificate and the hosted zone that platform.yaml names for a target."""

from typing import TYPE_CHECKING

from bot.adapters.aws.clients import Clients
from bot.core.stacks.prerequisites import HostedZone, TargetCertificate, Unseen
from bot.runtime.aws_errors import DENIED, doing

if TYPE_CHECKING:
    from mypy_boto3_acm import ACMClient


class Prerequisites:
    def __init__(self, client: Clients) -> None:
        self._client = client

    def certificate(self, arn: str) -> TargetCertificate | Unseen:
        acm: ACMClient = self._client("acm")
        with doing(f"read the certificate {arn}", unless=DENIED):
            try:
                found = acm.describe_certificate(CertificateArn=arn)["Certificate"]
            except acm.exceptions.ResourceNotFoundException:
                return Unseen.MISSING
            domains = (found["DomainName"], *found.get("SubjectAlternativeNames", ()))
            return TargetCertificate(found["Status"], frozenset(domain.lower() for domain in domains))
        return Unseen.DENIED

    def zone(self, zone_id: str, base_domain: str) -> HostedZone | Unseen:
        dns = self._client("route53")
        with doing(f"read the hosted zone {zone_id}", unless=DENIED):
            try:
                found = dns.get_hosted_zone(Id=zone_id)["HostedZone"]
            except dns.exceptions.NoSuchHostedZone:
                return Unseen.MISSING
            name, is_private = found["Name"].removesuffix("."), found.get("Config", {}).get("PrivateZone", False)
            is_inside = f".{base_domain}".endswith(f".{name}")
            return HostedZone(name, is_private, is_inside and self._has_wildcard(zone_id, base_domain))
        # Route 53 denies another account's zone as it denies a role that lacks the permission.
        with doing("list the hosted zones", unless=DENIED):
            pages = dns.get_paginator("list_hosted_zones").paginate()
            if not any(it["Id"].rpartition("/")[2] == zone_id for page in pages for it in page["HostedZones"]):
                return Unseen.MISSING
        return Unseen.DENIED

    def _has_wildcard(self, zone_id: str, base_domain: str) -> bool:
        name = f"\\052.{base_domain}."  # how Route 53 writes an asterisk
        listed = self._client("route53").list_resource_record_sets(HostedZoneId=zone_id, StartRecordName=name)
        return any(it["Name"] == name and it["Type"] in ("A", "CNAME") for it in listed["ResourceRecordSets"])
