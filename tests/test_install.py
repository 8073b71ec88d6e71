import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_a_wheel_does_the_main_job_outside_the_checkout_with_nowhere_to_cache(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site, blocked = tmp_path / "site", tmp_path / "a-file"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # Permissions do not stop root, but a file where a folder is wanted stops anyone.
    for path in [blocked, *(init.with_name("__pycache__") for init in site.rglob("__init__.py"))]:
        path.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    environment = os.environ | homes | {"PYTHONPATH": str(site)}

    def python(*arguments):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, *arguments], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def topictool(command):
        return python("-m", "topictool", *command.split())

    assert python("-c", "import topictool; print(topictool.__file__)").startswith(str(site))
    topictool("examples mine")
    trained = topictool("train mine/triage/notes.txt --lines --seed-words mine/triage/seeds.txt")
    assert "Compiling" in trained
    assert "Cold/URI" in topictool("infer mine/triage/note.txt")
    assert "0.502336" in topictool("bn query mine/networks/student.bif Letter")
    topictool("report -o report.html")
