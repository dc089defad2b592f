"""Runs every benchmark, each in a process of its own; or only those that are named."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__)

if __name__ == "__main__":
    names = sys.argv[1:] or sorted(path.stem for path in HERE.parent.glob("*.py") if path != HERE)
    for name in names:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, HERE.with_stem(name)], check=True)
