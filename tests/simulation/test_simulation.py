"""The simulation at the size that every change can afford. `make simulate` plays 10,000 merges."""

import ast
import os
import re
import subprocess
import sys
import warnings

import pytest

from tests.simulation.mutants import MUTANTS, Mutant
from tests.support import ROOT


def simulate(*arguments, **env):
    command = [sys.executable, "-m", "tests.simulation", *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.slow
def test_hundreds_of_merges_go_live_only_with_consent_and_none_is_lost():
    done = simulate("--merges", "300", "--processes", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    tally = dict(re.findall(r"([a-z][a-z ]+): (\d+)", done.stdout))
    kinds = ("deploy held", "deploy failed", "deploy blocked", "dies", "freezes", "direct pushes", "rollbacks")
    kinds += ("frozen merges", "passed freezes", "live previews")
    kinds += ("with two apps", "with two approvals", "with two environments")
    assert [kind for kind in kinds if not int(tally.get(kind, 0))] == [], "the histories were too dull"
    assert int(tally["live states"]) > 150


@pytest.mark.ci
def test_every_mutant_is_caught():
    done = simulate("--mutants", "--processes", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Caught {len(MUTANTS)} of {len(MUTANTS)}." in done.stdout
    for stale in re.findall(r"^(.*)\n +Record that seed", done.stdout, re.MULTILINE):
        warnings.warn(f"{stale}. Record that seed in mutants.py: the search for it is slow.", stacklevel=1)


@pytest.mark.slow
def test_a_seed_replays_exactly_in_another_process_and_after_another_history():
    alone = simulate("--seed", "5", PYTHONHASHSEED="1").stdout
    second = simulate("--seed", "3", "5", PYTHONHASHSEED="2").stdout
    assert " dies at " in alone
    assert second.endswith(alone)
    assert not second.startswith(alone[:2000])


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_a_mutant_still_has_its_target(mutant):
    with mutant.applied():
        pass  # it raises LookupError if not


def test_a_mutant_whose_target_has_gone_says_so():
    mutant = Mutant("stale", (("bot.core.approval.edits:taken_back", "no such text", ""),), (), "", 0)
    with pytest.raises(LookupError, match="Update the mutant: stale"), mutant.applied():
        pass


def test_the_oracle_shares_no_code_with_runway():
    imported = set()
    for path in (ROOT / "tests/simulation/oracle").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    foreign = {name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names}
    assert foreign
    assert [name for name in foreign if not name.startswith("tests.simulation.oracle")] == []
