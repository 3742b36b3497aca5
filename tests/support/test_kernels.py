import math
import os
import re
import subprocess
import sys

import numpy as np
import psutil
import pytest

from credalopt.support.clock import Deadline, cut_off
from credalopt.support.compiling.lanes import BATCH, either, in_each_lane, lane_table, larger, smaller
from credalopt.support.kernels import compiled, interpreted, kernel, running

USER = """
import sys
from numba.core import event
from credalopt.support.kernels import kernel, restartable
from helper import OFFSET, scaled

@kernel
def answer(x):
    return scaled(x) + OFFSET

@restartable
@kernel
def total(count):
    found = 0
    for number in range(count):
        found += number % 2
    return found

def report():
    with event.install_recorder("numba:compile") as compiles:
        print(answer(1), "compiled" if compiles.buffer else "loaded" if answer.dispatcher.overloads else "interpreted")
"""
HELPER = """
from credalopt.support.kernels import subroutine
OFFSET = {}

@subroutine
def scaled(x):
    return {} * x
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    (tmp_path / "helper.py").write_text(HELPER.format(0, 2))
    own = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}

    def start(mode, code="report()"):
        environment = own | {"CREDALOPT_KERNELS": mode, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command, pipe = [sys.executable, "-B", "-c", f"from user import *; {code}"], subprocess.PIPE
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=pipe, stderr=pipe, text=True)

    return start


def test_a_kernel_is_compiled_once_until_something_that_it_uses_changes(start, tmp_path):
    assert start("auto").communicate() == ("2 interpreted\n", "")
    rivals = [start("compiled"), start("compiled")]
    assert sorted(rival.communicate()[0] for rival in rivals) == ["2 compiled\n", "2 loaded\n"]
    assert start("auto").communicate() == ("2 loaded\n", "")
    for offset, factor in ((100, 2), (0, 30)):
        (tmp_path / "helper.py").write_text(HELPER.format(offset, factor))
        assert start("auto").communicate()[0] == f"{offset + factor} interpreted\n"


def test_damaged_code_is_made_anew(start, tmp_path):
    start("compiled").communicate()
    (stored,) = tmp_path.rglob("*.nbc")
    content = bytearray(stored.read_bytes())
    content[len(content) // 3] ^= 1
    stored.write_bytes(content)
    out, err = start("compiled").communicate()
    assert (out, "damaged" in err) == ("2 compiled\n", True)
    assert start("auto").communicate() == ("2 loaded\n", "")


def test_a_long_job_moves_to_compiled_code_and_names_the_process_that_compiles(start):
    with start("auto", "print(total(4 * 10**9))") as job:
        compiler = psutil.Process(int(re.search(r"as process (\d+)", job.stderr.readline())[1]))
        try:
            assert job.communicate(timeout=120)[0] == f"{2 * 10**9}\n"
        finally:
            job.kill()
            compiler.kill()  # it goes on to all the other kernels


@kernel
def edge_cases(zero, huge, found):
    found[0], found[1], found[2] = 1.0 / zero, math.log(zero), math.sqrt(zero - 1)
    found[3], found[4], found[5] = math.exp(1e3 + zero), float(len(found)) / 0.0, huge * huge
    found[6] = math.lgamma(zero)


def test_the_interpreter_has_the_arithmetic_of_compiled_code():
    found = np.zeros((2, 7))
    for runner, own in zip((compiled, interpreted), found, strict=True):
        with running(runner):
            edge_cases(0.0, 3**30, own)
    np.testing.assert_array_equal(*found)


@kernel
def on_lanes(pairs, found):
    table = lane_table(2 + len(found))
    for lane in range(BATCH):
        table[:2, lane][:] = pairs[lane]
    first, second, out = table[0], table[1], table[2:]
    out[0], out[1], out[2] = first * second + first, 1 - first / second, np.sqrt(first)
    out[3], out[4], out[5] = larger(first, second), smaller(first, second), larger(first, 0.0)
    out[6], out[7], out[8] = either(first > second, first, 7), either(first == second, 1.0, second), 0.1
    out[8] += in_each_lane(3) * first
    for lane in range(BATCH):
        found[:, lane] = out[:, lane]


@pytest.mark.parametrize("runner", [compiled, interpreted])
def test_each_lane_has_the_arithmetic_of_one_number(runner):
    numbers = [0.0, -1.0, 0.1, 1 / 3, 5e-324, 1e200, math.inf, math.nan]
    for pairs in np.array([(a, b) for a in numbers for b in numbers]).reshape(-1, BATCH, 2):
        with running(runner), np.errstate(all="ignore"):
            on_lanes(pairs, found := np.zeros((9, BATCH)))
            for (a, b), own in zip(pairs, found.T, strict=True):
                choices = max(a, b), min(a, b), max(a, 0.0), a if a > b else 7, 1.0 if a == b else b
                np.testing.assert_array_equal(own, [a * b + a, 1 - a / b, np.sqrt(a), *choices, 0.1 + 3 * a])


@kernel
def endless(flag):
    while not flag[0]:
        for _ in range(3):
            flag[1] = True


def test_an_interpreted_kernel_is_cut_off():
    flag = np.zeros(2, bool)
    with running(interpreted), cut_off(Deadline(0)):
        endless(flag)
    assert flag.tolist() == [False, True]


def test_compiled_searches_free_what_they_take_and_keep_reference_counts():
    """Kernels borrow their arguments, so a slip would leak memory, or free an array that is still in use."""
    script = """
import gc, sys
import numpy as np
from numba.core.runtime import rtsys
import credalopt as co
from credalopt.networks.global_idm.branching.relaxer import Relaxer

relax, changes = Relaxer.relax, []

def watched(relaxer, *arguments, **options):
    arrays = [own for part in relaxer.objective.model for own in part if isinstance(own, np.ndarray)]
    before = list(map(sys.getrefcount, arrays))
    found = relax(relaxer, *arguments, **options)
    changes.append(before != list(map(sys.getrefcount, arrays)))
    return found

Relaxer.relax = watched
data, graph = co.read_data("example:clinic.csv"), co.read_graph("example:clinic.bif")
for model in (co.GlobalIDM(), co.LocalIDM()):
    model.fit(data, graph).bounds("lung", given={"xray": "yes", "fatigue": "yes"}, jobs=1)
co.learn_structure(data, jobs=1)
gc.collect()
counts = rtsys.get_allocation_stats()
print(len(changes), sum(changes), counts.mi_alloc, counts.mi_alloc - counts.mi_free, counts.alloc - counts.free)
"""
    environment = os.environ | {"NUMBA_NRT_STATS": "1", "CREDALOPT_KERNELS": "compiled"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    relaxations, changed, taken, *left = map(int, done.stdout.split())
    assert min(relaxations, taken) > 5
    assert (changed, left) == (0, [0, 0])
