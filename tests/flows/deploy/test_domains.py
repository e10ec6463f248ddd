"""Custom domains: a certificate is attached only once it is issued."""

import pytest

from bot.core.spec.catalog import AppEnv


def account(aws):
    (only,) = aws.memory.accounts.values()
    return only


def attached(aws):
    """The first domain of each certificate on the listener."""
    arns = [it["certificate_arn"] for it in account(aws).all("aws_lb_listener_certificate")]
    return {account(aws).get("aws_acm_certificate", arn)["domain_name"] for arn in arns}


def requested(aws):
    return [it["domain_name"] for it in account(aws).all("aws_acm_certificate")]


def custom_hosts(aws, story):
    return set(aws.memory.live(AppEnv(story.app, "dev")).hosts) - {f"{story.app}-dev.apps.example.test"}


@pytest.fixture
def domain(aws, app):
    for name in (f"{app}.test", f"*.{app}.test"):
        aws.simulate("certificates", name, "PENDING_VALIDATION")
    return f"{app}.test"


def test_the_sweep_attaches_a_certificate_once_it_is_issued(story, aws, domain):
    number = story.deployed(custom_domain=[domain, f"*.{domain}"])
    assert "Once it is issued, Runway attaches it" in story.plan_comment(number)
    assert story.result(number).count(f".{domain}.` | CNAME |") == 1
    assert (f"*.{domain}" in attached(aws), custom_hosts(aws, story)) == (False, set())
    assert story.pending_changes() == []

    aws.simulate("certificates", f"*.{domain}", "ISSUED")
    story.wait(story.bot.settings.sweep_seconds)
    assert f"https://{domain}" in story.result(number)
    assert (f"*.{domain}" in attached(aws), custom_hosts(aws, story)) == (True, {domain, f"*.{domain}"})
    assert story.pending_changes() == []

    rival = story.author.propose("rival", {"b/runway.yaml": f"name: rival\nimage: x\ncustom_domain: a.{domain}\n"})
    assert f"The host a.{domain} is taken by {story.app} (dev)" in story.plan_comment(rival)


def test_the_follow_up_may_change_nothing_else(story, aws, domain):
    number = story.deployed(custom_domain=domain)
    aws.set_retention(story.app, 365)
    aws.simulate("certificates", domain, "ISSUED")
    story.sweep()
    assert "retention_in_days = 365 -> 30" in story.result(number)
    assert domain not in attached(aws)
    story.reviewer.say(number, "/runway apply")
    assert f"https://{domain}" in story.result(number)
    assert domain in attached(aws)


@pytest.mark.parametrize("status", ["FAILED", "VALIDATION_TIMED_OUT"])
def test_a_failed_validation_is_reported_and_a_retry_requests_another(story, aws, domain, status):
    number = story.deployed(custom_domain=domain)
    aws.simulate("certificates", domain, status)
    story.sweep()
    assert f"The certificate for {domain} was not issued ({status})" in story.result(number)
    aws.simulate("certificates", domain, "PENDING_VALIDATION")
    story.author.say(number, "/runway apply")
    assert "| CNAME |" in story.result(number)
    assert (requested(aws).count(domain), domain in attached(aws)) == (1, False)
    assert story.pending_changes() == []


def test_a_wildcard_over_the_base_domain_is_refused(story):
    number = story.author.propose("wide", story.file(custom_domain="*.example.test"))
    assert "would take the requests of every app under apps.example.test" in story.plan_comment(number)
