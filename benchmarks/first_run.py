"""What a machine's first fit costs: its steps in 60 s beside a second fit's, and the demo on a busy core.

python benchmarks/first_run.py [steps] [demo]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import AIR, DATA

NO_COMPILER = {"PATH": "", "CC": "none", "CXX": "none"}


def command(folder, cache, *arguments, **environment):
    """Run hiddenflow with its kernels cached in `cache`, and return what it prints."""
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), str(folder / cache))
    words = [sys.executable, "-m", "hiddenflow", *arguments, "train.progress=false"]
    environment = os.environ | caches | environment
    return subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout


def steps(folder):
    fit = ("fit", *AIR, f"data.path={DATA / 'plume2d' / 'temperature.npz'}", "train.max_seconds=60")
    counts = {}
    for name, cache, environment in (("first", "a", {}), ("second", "a", {}), ("no_compiler", "b", NO_COMPILER)):
        command(folder, cache, *fit, f"run.dir={name}", **environment)
        counts[name] = json.loads((folder / name / "metrics.json").read_text())["steps"]
    for name, count in counts.items():
        print(f"{name}: {count} steps, {count / counts['second']:.0%} of the second")


def demo(folder):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            started, output = time.monotonic(), command(folder, "c", "demo")
        finally:
            busy.kill()
    print(*(line for line in output.splitlines() if "plume_velocity" in line), f"in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or ("steps", "demo"):
            {"steps": steps, "demo": demo}[name](Path(scratch))
