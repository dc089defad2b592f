"""Each command from a cold start, beside the start of its peer; and steps in the shell."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pexpect

import symbayes as sb

BIN = Path(sys.executable).parent
GLOBE = "pi ~ Beta(a, b)\ny ~ Binomial(N, pi)\nobserve y\n"
NORMAL = "mu ~ Normal(m, var=v); y[i] ~ Normal(mu, var=w) for i in 1..n; observe y"
NOTE = r"$$\frac{y + a}{a + b} = \frac{y}{a + b} + \frac{a}{a + b}$$"
SHELL = [BIN / "ipython", "--no-banner", "-i", "-c", "import sympy"]


def timed(job, *args):
    start = time.perf_counter()
    job(*args)
    return time.perf_counter() - start


def to_the_end(command, folder):
    return timed(lambda: subprocess.run(command, cwd=folder, capture_output=True, check=True))


def to_the_prompt(command, folder):
    start = time.perf_counter()
    with pexpect.spawn(str(command[0]), command[1:], cwd=folder) as child:
        child.expect("In \\[")
        return time.perf_counter() - start


def commands(folder):
    Path(folder, "globe.bayes").write_text(GLOBE)
    Path(folder, "note.md").write_text(NOTE)
    sympy = [sys.executable, "-c", "import sympy"]
    print(f"{'from a cold start':<36}{'time':>8}  {'peer':<20}{'its time':>8}{'ratio':>7}")
    for words, run, name, peer in (
        ("--help", to_the_end, "import sympy", sympy),
        ("derive globe.bayes", to_the_end, "import sympy", sympy),
        ("derive globe.bayes --ask E[pi]", to_the_end, "import sympy", sympy),
        ("check note.md", to_the_end, "import sympy", sympy),
        ("shell", to_the_prompt, "IPython with SymPy", SHELL),
    ):
        command = [BIN / "symbayes", *words.split()]
        rounds = [(run(command, folder), run(peer, folder)) for _ in range(5)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{words:<36}{ours:>6.2f} s  {name:<20}{theirs:>6.2f} s{ours / theirs:>7.2f}")


def steps():
    sb.model("r ~ Gamma(a, rate=b); k ~ Poisson(r); observe k").calc("E[r]").finish()
    times = []
    for text, start in ((GLOBE, "p(pi | y)"), (GLOBE, "E[pi]"), (NORMAL, "p(mu | y)")):
        # The moves are found on one copy of the model, and timed on another with other letters.
        moves = sb.model(text).calc(start).finish().qed().script.splitlines()
        other = text.replace("(a, b)", "(c, d)").replace("(m, var=v)", "(c, var=d)")
        proof = sb.model(other).calc(start)
        names = [line[6:-2] for line in moves if line.startswith("proof.")]
        times += [timed(getattr(proof, name)) for name in names]
    proof = sb.calc("(y + a)/(a + b + N)", assume="a > 0 and b > 0 and N > 0")
    for line in ("y/(a+b+N) + a/(a+b+N)", "N/(a+b+N)*y/N + (a+b)/(a+b+N)*a/(a+b)"):
        times.append(timed(proof.eq, line))
    print(
        f"{len(times)} steps: median {1000 * median(times):.0f} ms, most {1000 * max(times):.0f} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        commands(folder)
    steps()
