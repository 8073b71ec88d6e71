import os
import subprocess
import sys

import pytest

from topictool.hmm import inference
from topictool.native import jit
from topictool.native.portable import compiled


@pytest.mark.parametrize(
    "edited", ["hmm.inference", "native.portable", "native.vectors", "native.jit"]
)
def test_an_edit_to_any_source_of_a_kernel_changes_its_name_in_the_cache(monkeypatch, edited):
    def digest():
        return f"{jit._digest_of_sources(inference.__name__, jit.__name__):08x}"

    cached_as, source_of = compiled(inference._sum_paths).__qualname__, jit._source_of
    assert cached_as.endswith(digest())
    monkeypatch.setattr(jit, "_source_of", lambda m: source_of(m) + b"#" * m.endswith(edited))
    assert not cached_as.endswith(digest())


KERNEL = """
from topictool.native.jit import kernel

@kernel
def twice(number):
    return 2 * number

print(twice(21), twice(0.25), sum(twice.stats.cache_hits.values()))
"""


def swap_entries(files):
    one, other = (file for file in files if file.suffix == ".nbc")
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])


def rewrite(suffix, spoil):
    return lambda files: [f.write_bytes(spoil(f.read_bytes())) for f in files if f.suffix == suffix]


def run_kernel(folder, prelude=""):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    program = [sys.executable, "-B", "-c", f"{prelude}\nimport job"]
    done = subprocess.run(program, cwd=folder, env=settings, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path):
    (tmp_path / "job.py").write_text(KERNEL)
    assert run_kernel(tmp_path) == "42 0.5 0"
    for damage in (
        rewrite(".nbi", lambda data: b""),
        rewrite(".nbc", lambda data: data[: len(data) // 2]),
        rewrite(".nbc", lambda data: data[:2000] + bytes(500) + data[2500:]),
        swap_entries,
    ):
        damage(list((tmp_path / "cache").rglob("*.nb?")))
        assert run_kernel(tmp_path) == "42 0.5 0"
    assert run_kernel(tmp_path) == "42 0.5 2"


def test_a_cache_with_no_room_is_done_without(tmp_path):
    (tmp_path / "job.py").write_text(KERNEL)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_kernel(tmp_path, limit) == "42 0.5 0"
