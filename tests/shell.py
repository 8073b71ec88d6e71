"""Running scripts in a real shell, with this environment's topictool first on the path."""

import os
import subprocess
import sys
from pathlib import Path


def shell(script, folder, program="bash", **options):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "TOPICTOOL_MODEL": "", "NO_COLOR": "1"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [program, "-c", script]
    return subprocess.run(command, cwd=folder, env=settings, text=True, **pipes | options)


def lines_from(script, folder):
    """The output of a bash script, of which no command may fail."""
    done = shell(f"set -e\n{script}", folder)
    assert done.returncode == 0, done.stderr
    assert "Error" not in done.stderr
    return done.stdout.splitlines()
