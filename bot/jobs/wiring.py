"""Gives each flow what it uses, for one job in one repository. No flow sees this."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from bot.adapters.store.applies import Applies
from bot.adapters.store.audit import Audit
from bot.adapters.store.deploys import Deploys
from bot.adapters.store.drifts import Drifts
from bot.adapters.store.freezes import FreezeOrders
from bot.adapters.store.job_records import JobRequests, JobWatches
from bot.adapters.store.notices import Notices
from bot.adapters.store.prices import KeptQuotes
from bot.adapters.store.proposals import Proposals
from bot.adapters.store.records import Claim
from bot.adapters.store.threads import Threads
from bot.adapters.store.unknowns import Unknowns
from bot.adapters.store.workers import Claims, Workers
from bot.core.events import Repository
from bot.core.report.chat import Links
from bot.flows.approval.authors import Authors
from bot.flows.approval.commands import Commands
from bot.flows.approval.gate import Gate
from bot.flows.approval.given import GivenApprovals
from bot.flows.approval.history import BranchHistory
from bot.flows.approval.holds import HoldCommands
from bot.flows.approval.late_commands import LateCommands
from bot.flows.approval.layers import Layers
from bot.flows.approval.other_apps import OtherApps
from bot.flows.approval.patches import SourcePatches
from bot.flows.approval.pull_commands import PullCommands
from bot.flows.approval.reviewed_edits import ReviewedEdits
from bot.flows.approval.showings import Showings
from bot.flows.apps import Apps
from bot.flows.commenter import Commenter
from bot.flows.deploy.applying import Applier
from bot.flows.deploy.attempt import Attempt
from bot.flows.deploy.branch_tip import Deployer
from bot.flows.deploy.builds import ImageBuilds
from bot.flows.deploy.database_guard import DatabaseGuard
from bot.flows.deploy.delivery import Delivery
from bot.flows.deploy.deployments import GitHubDeployments
from bot.flows.deploy.due import DueApps
from bot.flows.deploy.order import EnvironmentOrder
from bot.flows.deploy.polling import Poller
from bot.flows.deploy.release import Releases
from bot.flows.deploy.results import DeployResults
from bot.flows.deploy.rollouts import Rollouts
from bot.flows.deploy.unrecorded import UnrecordedApps
from bot.flows.deployed_stacks import deployed_stacks
from bot.flows.freezes import Freezes
from bot.flows.job_control import JobControl
from bot.flows.lag import Lag
from bot.flows.operate.deployed import DeployedApps
from bot.flows.operate.drift import DriftChecks
from bot.flows.operate.drift_issue import DriftIssue
from bot.flows.operate.freeze import FreezeCommand
from bot.flows.operate.freeze_news import FreezeNews
from bot.flows.operate.hurry import HurryCommand
from bot.flows.operate.job_checks import JobChecks
from bot.flows.operate.job_issue import JobIssue
from bot.flows.operate.pins import Pins
from bot.flows.operate.restart import Restarts
from bot.flows.operate.rollback import Rollbacks
from bot.flows.operate.run import RunCommand
from bot.flows.operate.unlock import UnlockCommand, Unlocker
from bot.flows.ports.github import GitHub
from bot.flows.preview.follow import PullPreviews
from bot.flows.preview.runner import PreviewRunner
from bot.flows.review.affected import AffectedApps
from bot.flows.review.base_plans import BasePlans
from bot.flows.review.check import RequiredCheck
from bot.flows.review.merge_queue import MergeGroupReview
from bot.flows.review.pricing import Pricing
from bot.flows.review.propose import Proposer
from bot.flows.review.publish import Publisher
from bot.flows.review.pull_request import PullReview
from bot.flows.review.replans import Replans
from bot.flows.review.waits import ExpectedWaits
from bot.flows.runs import RunLog
from bot.flows.slack import notices
from bot.flows.sweep import Sweep
from bot.flows.untried import UntriedImages
from bot.jobs.preview_wiring import wire_preview_runner, wire_previews
from bot.jobs.services import Services


@dataclass(frozen=True)
class Flows:
    """Those that a job or a command starts."""

    control: JobControl
    commenter: Commenter
    commands: Commands
    review: PullReview
    base_plans: BasePlans
    pricing: Pricing
    merge_groups: MergeGroupReview
    due: DueApps
    deployer: Deployer
    results: DeployResults
    deployments: GitHubDeployments
    rollbacks: Rollbacks
    restarts: Restarts
    job_runs: RunCommand
    job_checks: JobChecks
    deployed: DeployedApps
    drift: DriftChecks
    sweep: Sweep
    pull_previews: PullPreviews
    preview_runner: PreviewRunner


@contextmanager
def open_flows(services: Services, repository: Repository, claim: Claim | None = None) -> Iterator[Flows]:
    """Once another worker has the `claim`, each write raises Abandoned."""
    dashboard = services.settings.dashboard_url
    pages = f"{dashboard}/repos/{repository.full_name}" if dashboard else None
    with services.app.client(repository, Claims(services.database, claim).require, pages) as github:
        yield _wire(services, github, claim)


def _wire(services: Services, github: GitHub, claim: Claim | None) -> Flows:
    settings, database, scheduler, clock = services.settings, services.database, services.scheduler, services.clock
    repository, platform = github.repository, services.planner.platform

    def exclusively(name: str) -> AbstractContextManager[object]:
        return services.exclusively(f"{repository.id} {name}")

    # Records, and what several stories share.
    threads, proposals = Threads(database, repository.id, claim), Proposals(database, repository.id, claim)
    deploys, drifts = Deploys(database, repository.id, claim), Drifts(database, repository.id, claim)
    applies, claims, audit = Applies(database, claim), Claims(database, claim), Audit(database, repository.full_name)
    planner = services.planner.with_records(partial(deployed_stacks, deploys))
    git = services.git(repository)
    apps = Apps(git)
    control = JobControl(claims, services.shutdown, scheduler, clock, services.apply_role)
    lag = Lag(Unknowns(database, repository.id, claim), clock)
    commenter = Commenter(repository, github, threads, scheduler)
    showings = Showings(github, proposals)
    runs = RunLog(repository.id, clock, services.recorder)
    links = Links(repository, settings.dashboard_url)
    notifier = notices.Notifier(Notices(database), deploys, links, notices.are_on(settings))
    freeze_orders = FreezeOrders(database, repository.id, claim)
    freezes = Freezes(platform, freeze_orders, clock)
    previews = wire_previews(services, github, git, commenter, claim)

    # Approval.
    history = BranchHistory(github, git, apps, deploys, proposals, threads, lag)
    given = GivenApprovals(github, proposals, audit)
    authors, edits = Authors(github, git, apps, proposals, threads, lag), ReviewedEdits(git, apps, deploys)
    other_apps = OtherApps(platform, github, git, apps, proposals, given, lag)
    layers = Layers(github, threads, proposals, authors)
    gate = Gate(platform, git, apps, proposals, history, given, authors, edits, other_apps, layers)
    patches = SourcePatches(git, apps, proposals)

    # Review. One more thread than there are slots, so that an app's preflight overlaps its neighbours' plans.
    executor = partial(services.executor, settings.plan_workers + 1)
    affected = AffectedApps(repository, platform, git, apps, deploys, history, planner, executor)
    check = RequiredCheck(github, threads, exclusively)
    pins = Pins(apps, deploys)
    base_plans = BasePlans(git, apps, planner, proposals, scheduler)
    untried = UntriedImages(platform, apps, deploys)
    proposer = Proposer(
        repository,
        github,
        git,
        deploys,
        scheduler,
        affected,
        gate,
        patches,
        pins,
        runs,
        base_plans,
        untried,
        commenter,
        services.executor,
        settings.max_apps,
    )
    replans = Replans(repository, proposals, threads, scheduler)
    order = EnvironmentOrder(repository, platform, git, apps, deploys, scheduler, replans)
    waits = ExpectedWaits(platform, git, apps, deploys, history, order)
    pricing = Pricing(repository, planner.targets, proposals, KeptQuotes(database), scheduler, clock, settings.prices)
    publisher = Publisher(
        proposals, showings, given, gate, waits, pricing, freezes, commenter, previews.comments, check, clock
    )
    review = PullReview(
        platform,
        github,
        threads,
        proposals,
        deploys,
        scheduler,
        control,
        proposer,
        publisher,
        check,
        commenter,
        lag,
        previews.of_pull,
    )

    # Deploy.
    poller = Poller(control, clock, settings.poll_seconds)
    applier = Applier(planner, deploys, applies, claims, audit, control, clock, services.unsaved, services.worker)
    builds = ImageBuilds(planner, git.contexts, control, poller, settings.home, settings.build_timeout)
    releases = Releases(planner.targets, control, poller, clock)
    rollouts = Rollouts(planner.targets, control, poller, clock, settings.rollout_timeout)
    deployments = GitHubDeployments(platform, github, deploys)
    results = DeployResults(
        repository,
        github,
        deploys,
        drifts,
        showings,
        threads,
        audit,
        scheduler,
        gate,
        commenter,
        notifier,
        replans,
        deployments,
        freezes,
    )
    databases = DatabaseGuard(planner.targets, control, poller, settings.apply_timeout)
    attempt = partial(
        Attempt,
        repository,
        planner,
        deploys,
        control,
        poller,
        applier,
        builds,
        databases,
        releases,
        rollouts,
        results,
        replans,
        freezes,
    )
    delivery = Delivery(
        deploys, proposals, history, gate, patches, order, untried, results, runs, attempt, services.apply_role
    )
    unrecorded = UnrecordedApps(repository, planner.targets, deploys)
    due = DueApps(platform, git, apps, deploys, scheduler, replans, unrecorded, freezes)
    deployer = Deployer(
        repository,
        planner,
        git,
        apps,
        deploys,
        drifts,
        scheduler,
        clock,
        history,
        gate,
        applier,
        delivery,
        order,
        results,
        unrecorded,
        freezes,
        blocked_poll_seconds=max(1, 3 * settings.poll_seconds),
    )

    # Operate.
    rollbacks = Rollbacks(
        repository,
        planner,
        git,
        apps,
        deploys,
        audit,
        scheduler,
        control,
        clock,
        applier,
        rollouts,
        order,
        results,
        replans,
        commenter,
        runs,
        freezes,
    )
    deployed = DeployedApps(repository, planner, apps, deploys)
    drift_issue = DriftIssue(
        github, deploys, drifts, proposals, showings, clock, exclusively, gate, commenter, notifier
    )
    drift = DriftChecks(
        repository,
        platform,
        deploys,
        drifts,
        proposals,
        scheduler,
        clock,
        exclusively,
        control,
        deployed,
        drift_issue,
        runs,
        settings.drift_seconds,
    )
    requests, watches = JobRequests(database, repository.id, claim), JobWatches(database, repository.id, claim)
    job_runs = RunCommand(
        repository, planner, requests, audit, scheduler, control, clock, commenter, max(1, 3 * settings.poll_seconds)
    )
    job_issue = JobIssue(github, clock, commenter, notifier)
    job_checks = JobChecks(repository, planner.targets, apps, deploys, watches, scheduler, clock, job_issue)
    unlocker = Unlocker(
        Applies(database),
        Workers(database, settings.worker_timeout),
        audit,
        planner.engine.is_applying,
        services.apply_role,
    )
    commands = Commands(
        platform,
        github,
        deploys,
        drifts,
        scheduler,
        commenter,
        PullCommands(repository, platform, proposals, threads, given, gate, review),
        HoldCommands(repository, platform, deploys, drifts, proposals, applies, audit, scheduler, given, gate),
        rollbacks,
        HurryCommand(platform, github, deploys, audit, scheduler, commenter, freezes),
        FreezeCommand(
            platform, github, freeze_orders, freezes, audit, scheduler, commenter, notifier, services.repositories
        ),
        previews.command,
        UnlockCommand(repository, planner.targets, deploys, previews.records, commenter, unlocker),
        job_runs,
        watches,
        LateCommands(github, deploys, clock),
        settings.commands_per_minute,
    )
    return Flows(
        control=control,
        commenter=commenter,
        commands=commands,
        review=review,
        base_plans=base_plans,
        pricing=pricing,
        merge_groups=MergeGroupReview(github, git, threads, control, affected, gate, patches, check, runs, lag),
        due=due,
        deployer=deployer,
        results=results,
        deployments=deployments,
        rollbacks=rollbacks,
        restarts=Restarts(planner, deploys, audit, control, rollouts, commenter, runs),
        job_runs=job_runs,
        job_checks=job_checks,
        deployed=deployed,
        drift=drift,
        pull_previews=previews.of_pull,
        preview_runner=wire_preview_runner(
            services, previews, applier, builds, databases, releases, rollouts, runs, notifier
        ),
        sweep=Sweep(
            repository,
            platform,
            github,
            git,
            threads,
            proposals,
            scheduler,
            clock,
            check,
            drift,
            job_runs,
            job_checks,
            results,
            due,
            FreezeNews(
                repository, platform, freeze_orders, freezes, deploys, scheduler, clock, replans, settings.sweep_seconds
            ),
            settings.sweep_seconds,
        ),
    )
