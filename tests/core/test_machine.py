import pytest

from topictool.core import machine
from topictool.core.machine import Workers, memory_limit


@pytest.fixture
def in_groups(tmp_path, monkeypatch):
    """Puts the process, on a host with 64 cores, in control groups that have these files."""

    def in_groups(listing, files):
        for name, text in {"listing": listing, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OUR_GROUPS", tmp_path / "listing")
    monkeypatch.setattr(machine.os, "process_cpu_count", lambda: 64)
    return in_groups


@pytest.mark.parametrize(("version_1", "least"), [(3000, 2000), (1000, 1000)])
def test_memory_is_capped_by_nested_control_groups_of_both_versions(in_groups, version_1, least):
    caps = {
        "job/memory.max": 2000,
        "job/step/memory.max": "max",
        "memory/box/memory.limit_in_bytes": version_1,
        "other/memory.max": 1,
    }
    in_groups("4:memory:/box/hidden\n1:cpu:/other\n0::/job/step", caps)
    assert memory_limit() == least


@pytest.mark.parametrize(
    ("listing", "files", "threads"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9000000 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("3:cpu:/box", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu,cpuacct/cpu.cfs_quota_us": 50000, "cpu,cpuacct/cpu.cfs_period_us": 100000},
            1,
        ),
    ],
)
def test_the_threads_follow_a_quota_of_processor_time(in_groups, listing, files, threads):
    in_groups(listing, files)
    assert Workers().threads == threads


@pytest.mark.parametrize("threads", [1, 3])
def test_workers_keep_order_and_pass_errors_on(threads):
    with Workers(threads) as workers:
        assert list(workers.map(str, range(100))) == list(map(str, range(100)))
        with pytest.raises(ZeroDivisionError):
            workers.run(lambda number: 1 / (number - 50), range(100))
