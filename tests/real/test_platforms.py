"""The dependencies resolve for each platform, at the pinned versions. Nothing is installed or run there."""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hatch_build import engines_for

CHECKOUT = Path(__file__).parents[2]
DECLARED = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["hatch"]["metadata"]["hooks"]["custom"]
BOTH = {"mistralrs", "onnxruntime"}

# A machine's platform tag and Python, uv's name for its platform, and the engines that it should get.
MACHINES = {
    ("manylinux_2_28_x86_64", "3.11"): ("x86_64-manylinux_2_28", BOTH),
    ("manylinux_2_28_aarch64", "3.11"): ("aarch64-manylinux_2_28", BOTH),
    ("manylinux_2_28_aarch64", "3.14"): ("aarch64-manylinux_2_28", BOTH),
    ("musllinux_1_2_x86_64", "3.11"): ("x86_64-unknown-linux-musl", set()),
    ("musllinux_1_2_x86_64", "3.14"): ("x86_64-unknown-linux-musl", set()),
    ("musllinux_1_2_aarch64", "3.13"): ("aarch64-unknown-linux-musl", set()),
    ("win_amd64", "3.11"): ("x86_64-pc-windows-msvc", BOTH),
    ("win_amd64", "3.14"): ("x86_64-pc-windows-msvc", BOTH),
    ("win_arm64", "3.13"): ("aarch64-pc-windows-msvc", {"onnxruntime"}),
    ("macosx_14_0_arm64", "3.14"): ("aarch64-apple-darwin", BOTH),
    ("macosx_13_0_arm64", "3.13"): ("aarch64-apple-darwin", BOTH),
    ("macosx_13_0_arm64", "3.14"): ("aarch64-apple-darwin", {"mistralrs"}),
    ("macosx_12_0_arm64", "3.11"): ("aarch64-apple-darwin", {"mistralrs"}),
    ("macosx_13_0_x86_64", "3.11"): ("x86_64-apple-darwin", {"onnxruntime"}),
    ("macosx_15_0_x86_64", "3.14"): ("x86_64-apple-darwin", set()),
}
# Here some required packages have only source releases. Everywhere else, all must have wheels.
NEED_A_COMPILER = ("musllinux_1_2_aarch64", "win_arm64")


def resolve(machine):
    tag, python = machine
    engines = engines_for(DECLARED["engines"], [tag], tuple(map(int, python.split("."))))
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"]
    command += ["--python-platform", MACHINES[machine][0], "--python-version", python]
    command += ["-c", CHECKOUT / "constraints.txt", *(() if tag in NEED_A_COMPILER else ("--only-binary", ":all:"))]
    macos = {"MACOSX_DEPLOYMENT_TARGET": ".".join(tag.split("_")[1:3])} if tag.startswith("macosx") else {}
    wanted = "\n".join([*DECLARED["dependencies"], *engines])
    return subprocess.run(command, input=wanted, capture_output=True, text=True, env=os.environ | macos)


@pytest.fixture(scope="module")
def resolutions():
    """They mostly wait for the registry, so several run at once."""
    with ThreadPoolExecutor(5) as pool:
        return dict(zip(MACHINES, pool.map(resolve, MACHINES), strict=True))


@pytest.mark.parametrize("machine", MACHINES, ids="-".join)
def test_a_platform_gets_all_that_is_required_and_the_engines_that_exist_there(resolutions, machine):
    done = resolutions[machine]
    assert done.returncode == 0, done.stderr
    names = {line.partition("==")[0] for line in done.stdout.splitlines()}
    assert "pygls" in names and names & BOTH == MACHINES[machine][1]
