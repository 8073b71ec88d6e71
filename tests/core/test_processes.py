import os
import subprocess
import sys

import pytest

from topictool.core.errors import InputError
from topictool.core.processes import ProcessPool


def test_results_come_in_order_and_the_pool_can_be_used_again():
    with ProcessPool(str, 2) as pool:
        for _ in range(2):
            assert list(pool.map(range(50))) == list(map(str, range(50)))


def test_a_child_that_dies_is_reported():
    with ProcessPool(os._exit, 2) as pool, pytest.raises(InputError, match="`threads=1`"):
        list(pool.map([1, 1, 1]))


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from topictool.core.processes import ProcessPool\n"
        "with open('runs', 'a') as runs: runs.write('x')\n"
        "with ProcessPool(abs, 2) as pool: assert list(pool.map([-1, -2])) == [1, 2]\n"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert (tmp_path / "runs").read_text() == "x"
