import os
import shutil
import sys
import time
from pathlib import Path

import pytest

CLINIC = """
[[instances]]
data = "example:clinic.csv"
graph = "example:clinic.bif"
model = "local-idm"
target = "lung"
state = "yes"
given = { xray = "yes" }
"""


@pytest.fixture(scope="module")
def faulty_solvers(tmp_path_factory):
    """Install `faulty:NAME`, here and in every process that is started."""
    folder = tmp_path_factory.mktemp("plug-in")
    shutil.copy(Path(__file__).with_name("faulty_solver.py"), folder)
    metadata = folder / "faulty_solver-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty-solver\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[credalopt.solvers]\nfaulty = faulty_solver:Faulty\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        if sys.dont_write_bytecode:  # or each process would spend seconds compiling numba and scipy
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
        yield


@pytest.fixture
def study_file(tmp_path):
    """Write a study, in which CLINIC stands for one small query."""

    def write(text):
        path = tmp_path / "study.toml"
        path.write_text(text.replace("CLINIC", CLINIC), encoding="utf-8")
        return path

    return write


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return wait
