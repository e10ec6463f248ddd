"""Custom domains. The emulator would attach a pending certificate, so these tests check that Runway does not."""

import pytest


def attached(aws):
    """The first domain of each certificate on the listener."""
    elb, acm = aws.client("elbv2"), aws.client("acm")
    found = elb.describe_listener_certificates(ListenerArn=listener(aws))["Certificates"]
    return {acm.describe_certificate(CertificateArn=it["CertificateArn"])["Certificate"]["DomainName"] for it in found}


def listener(aws):
    elb = aws.client("elbv2")
    (balancer,) = elb.describe_load_balancers(Names=["runway-sandbox"])["LoadBalancers"]
    listeners = elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
    return next(it["ListenerArn"] for it in listeners if it["Port"] == 443)


def custom_hosts(aws, story):
    rules = aws.client("elbv2").describe_rules(ListenerArn=listener(aws))["Rules"]
    own = f"{story.app}-dev.apps.example.test"
    conditions = [it for rule in rules for it in rule["Conditions"] if it["Field"] == "host-header"]
    hosts = [set(it["HostHeaderConfig"]["Values"]) for it in conditions]
    return next(found for found in hosts if own in found) - {own}


def requested(aws):
    return [it["DomainName"] for it in aws.client("acm").list_certificates()["CertificateSummaryList"]]


@pytest.fixture
def domain(aws, app):
    for name in (f"{app}.test", f"new.{app}.test"):
        aws.simulate("certificates", name, "PENDING_VALIDATION")
    return f"{app}.test"


@pytest.mark.ci
def test_the_old_domain_is_served_until_the_new_certificate_is_attached(story, aws, planner, domain, tmp_path):
    aws.simulate("certificates", domain, "ISSUED")
    story.deployed(custom_domain=domain)
    story.sweep()
    number = story.deployed("move", custom_domain=f"new.{domain}")
    story.deployed("meanwhile", custom_domain=f"new.{domain}", count=2)
    story.sweep()
    assert (domain in attached(aws), custom_hosts(aws, story)) == (True, {domain})

    aws.simulate("certificates", f"new.{domain}", "ISSUED")
    story.sweep()
    assert f"https://new.{domain}" in story.result(number)
    assert (f"new.{domain}" in attached(aws), custom_hosts(aws, story)) == (True, {f"new.{domain}"})
    assert domain not in requested(aws)
    log, step = story.bot.log.read_text(), 'aws_lb_listener_certificate.this["{}"]: {}'.format
    assert log.index(step(f"new.{domain}", "Creation complete")) < log.index(step(domain, "Destroying"))
    assert story.pending_changes(planner) == []

    (file := tmp_path / "runway.yaml").write_text(story.file(custom_domain=f"new.{domain}")["runway.yaml"])
    assert aws.runway("render", str(file), "--out", str(tmp_path / "out")).returncode == 0
    assert '"attached" = true' in (tmp_path / "out/main.tf").read_text()
