"""How long the shipped handouts take, each from a cold start, and what 100 variants cost."""

import subprocess
import sys
import tempfile
import time

# The time of the build alone, in a process that has derived nothing yet.
BUILD = """
import sys, time
import symbayes.handouts.build
from symbayes.cli import main
start = time.perf_counter()
main(["handout", *sys.argv[1:]], standalone_mode=False)
print(time.perf_counter() - start)
"""


def seconds(source: str, variants: int = 0) -> tuple[float, float]:
    """With and without the start of Python and the imports; the best of two."""
    runs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [sys.executable, "-c", BUILD, source, "-o", folder]
            command += ["--variants", str(variants)] if variants else []
            inner = float(
                subprocess.run(command, capture_output=True, check=True).stdout.split()[-1]
            )
            runs.append((time.perf_counter() - start, inner))
    return min(runs)


def main() -> None:
    print(f"{'LaTeX and figures':28}{'whole':>8}{'after import':>14}")
    for source in ("inference", "conjugate-table", "rbur"):
        print("{:28}{:7.2f}s{:13.2f}s".format(source, *seconds(source)))
    one, many = seconds("exercises", 1), seconds("exercises", 100)
    print("{:28}{:7.2f}s{:13.2f}s".format("exercises, 1 variant", *one))
    print("{:28}{:7.2f}s{:13.2f}s".format("exercises, 100 variants", *many))
    print(f"{'100 against 1':28}{many[0] / one[0]:7.1f}x{many[1] / one[1]:13.1f}x")


if __name__ == "__main__":
    main()
