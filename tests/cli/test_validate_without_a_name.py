import subprocess
import sys

import pytest

from tests.support import PLATFORM_YAML, app_yaml

pytestmark = pytest.mark.slow  # each test starts the program anew


def validate(folder):
    return subprocess.run([sys.executable, "-m", "bot", "validate"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "text"), [("runway.yaml", app_yaml("shop")), ("platform.yaml", PLATFORM_YAML)])
def test_the_file_in_the_folder_is_checked(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    done = validate(tmp_path)
    assert (done.returncode, done.stdout.startswith(name)) == (0, True)


def test_an_empty_folder_is_an_error_that_says_so(tmp_path):
    done = validate(tmp_path)
    assert (done.returncode, "This folder has no runway.yaml" in done.stderr) == (1, True)
