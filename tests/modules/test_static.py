import re
import subprocess
from dataclasses import replace

import pytest

from bot.adapters.terraform import modules
from bot.adapters.terraform.warm import WarmProvider
from bot.core import assets
from bot.core.plans.engine import Purpose
from bot.core.spec.catalog import DesiredApp
from bot.core.stacks.app import Layout
from bot.core.stacks.rollback import rollback_stack
from bot.core.stacks.shared import bootstrap_stack, networking_stack, tier_stacks
from tests.checkers import executable
from tests.core.features.everything import EVERYTHING, OFFERING, UNROUTED
from tests.memory.aws import MemoryAws
from tests.support import PLATFORM, ROOT, SHOP, app_stack, desired

MODULES = sorted({name.split("/")[0] for name in assets.module_files()})


def stack_of_a_rollback():
    planner = MemoryAws(PLATFORM).planner()
    with planner.open(planner.survey(UNROUTED), "service", Purpose.APPLY) as workspace:
        workspace.plan()
        workspace.apply()
    return rollback_stack(planner.survey(UNROUTED), ()).stack


def stack_after_a_change_of_load_balancer():
    planner, app = MemoryAws(PLATFORM).planner(), desired()
    with planner.open(planner.survey(app), "service", Purpose.APPLY) as workspace:
        workspace.plan()
        workspace.apply()
    return replace(planner.survey(app), desired=desired(expose="internal")).stack("service")


STACKS = [
    *(app_stack(EVERYTHING, OFFERING, name) for name in Layout(EVERYTHING, OFFERING).wanted),
    app_stack(UNROUTED, PLATFORM),
    *tier_stacks(PLATFORM, "main"),
    app_stack(DesiredApp(SHOP, None), PLATFORM),
    bootstrap_stack(PLATFORM, "main"),
    networking_stack(PLATFORM, "main"),
    stack_of_a_rollback(),
    stack_after_a_change_of_load_balancer(),
]


@pytest.fixture(scope="module")
def provider(tools, tmp_path_factory):
    checked = tmp_path_factory.mktemp("checked")
    warm = WarmProvider(tools["terraform"].provider, {"AWS_EC2_METADATA_DISABLED": "true"}, checked)
    yield warm
    warm.close()


def run(toolchain, folder, *arguments, **env):
    command = [toolchain.executable, f"-chdir={folder}", *arguments, "-no-color"]
    done = subprocess.run(command, env={"CHECKPOINT_DISABLE": "1", **env}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_module_is_rendered_by_a_stack_below():
    assert sorted(stack.module for stack in STACKS if stack.module) == MODULES


def test_a_rerouted_service_differs_only_in_its_target_groups_address_and_name():
    def files(module):
        found = {path.name: path.read_text() for path in (ROOT / "modules" / module).iterdir()}
        group = found.pop("target_group.tf")
        return found, group[group.index("\n  port ") :]

    assert files("ecs-rerouted") == files("ecs-service")


def test_the_modules_are_formatted(tools):
    assert run(tools["terraform"], ROOT / "modules", "fmt", "-check", "-recursive") == ""


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
@pytest.mark.parametrize("stack", STACKS, ids=lambda stack: stack.module or "removed")
def test_each_stack_with_its_module_is_formatted_and_valid(tools, provider, engine, stack, tmp_path):
    modules.export(stack, tmp_path)
    (tmp_path / "cli.tfrc").write_text(tools[engine].cli_config)
    provider.offer(modules.types_of(stack.module) | (stack.offered.code.types if stack.offered else set()))
    env = {"TF_CLI_CONFIG_FILE": str(tmp_path / "cli.tfrc"), **provider.env}
    run(tools[engine], tmp_path, "fmt", "-check", **env)
    run(tools[engine], tmp_path, "init", "-backend=false", **env)
    assert "Warning" not in run(tools[engine], tmp_path, "validate", **env)


@pytest.mark.parametrize("module", MODULES)
def test_every_variable_is_described_and_typed(module):
    files = [content.decode() for name, content in assets.module_files().items() if name.startswith(f"{module}/")]
    variables = re.split(r"^variable ", "\n".join(files), flags=re.MULTILINE)
    assert len(variables) > 1
    assert all(re.search(r'\n  description += ".*\n  type +=', variable) for variable in variables[1:])


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_tflint_passes(module):
    config = ROOT / ".tflint.hcl"
    command = [executable("tflint"), f"--chdir={ROOT / 'modules' / module}", f"--config={config}", "--no-color"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_what_a_tier_shares_has_a_literal_prevent_destroy():
    for module in ("redis-cluster", "storage"):
        assert b"prevent_destroy = true" in assets.module_files()[f"{module}/main.tf"]
