"""`symbayes check`: time per claim beside math-verify, and growth with the size of a document.

Folders named on the command line are timed too, as whole runs of the command.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

from symbayes.notes.checking import check_text

# Each is written with new letters in each round, so that no cache of either tool can answer it.
CLAIMS = [
    (r"\frac{Y+A}{A+B+N}", r"\frac{Y}{A+B+N} + \frac{A}{A+B+N}", True),
    (r"\frac{Y+A}{A+B+N}", r"\frac{N}{A+B+N}\frac{Y}{N} + \frac{A+B}{A+B+N}\frac{A}{A+B}", True),
    (r"\frac{Y+A}{A+B+N}", r"\frac{N}{A+B+N}\frac{Y}{N} + \frac{A+B}{A+B+N}\frac{B}{A+B}", False),
    (r"\frac{Y+A}{Y+A+N-Y+B}", r"\frac{Y+A}{N+A+B}", True),
    (
        r"\theta^{Y}(1-\theta)^{N-Y}\theta^{A-1}(1-\theta)^{B-1}",
        r"\theta^{Y+A-1}(1-\theta)^{N-Y+B-1}",
        True,
    ),
    (r"\frac{(A+1)A}{(A+B+1)(A+B)} - \frac{A^2}{(A+B)^2}", r"\frac{A B}{(A+B+1)(A+B)^2}", True),
    (r"\frac{(A+1)A}{(A+B+1)(A+B)} - \frac{A^2}{(A+B)^2}", r"\frac{A B}{(A+B-1)(A+B)^2}", False),
    (
        r"\frac{(Y-N)^2}{A} + \frac{N^2}{B}",
        r"\frac{A+B}{A B}(N - \frac{B Y}{A+B})^2 + \frac{Y^2}{A+B}",
        True,
    ),
    (r"\frac{\Gamma(A+1)\Gamma(A+B)}{\Gamma(A)\Gamma(A+B+1)}", r"\frac{A}{A+B}", True),
    (r"\frac{N}{\theta} + \frac{N}{1-\theta}", r"\frac{N}{\theta \cdot (1-\theta)}", True),
]
LETTERS = ["uvwz", "abny", "rsmk", "cqxt"]
SECTION = r"""
\section{Part NUMBER}
Let $\theta \sim \mathrm{Beta}(a_{NUMBER}, b)$ and $y \mid \theta \sim \mathrm{Bin}(n, \theta)$.
\begin{align*}
p(\theta \mid y) &\propto \theta^y (1-\theta)^{n-y} \theta^{a_{NUMBER}-1} (1-\theta)^{b-1} \\
  &= \theta^{r-1} (1-\theta)^{s-1},
\end{align*}
where $r = a_{NUMBER} + y$ and $s = b + n - y$. The mean is
\[ E[\theta \mid y] = \frac{r}{r+s} = \frac{a_{NUMBER} + y}{a_{NUMBER} + b + n}, \]
and $\frac{NUMBER}{2} + \frac{NUMBER}{2} = NUMBER$.
"""


def timed(work, *arguments):
    start = time.perf_counter()  # the processor's clock is coarse while a time limit is set
    result = work(*arguments)
    return result, time.perf_counter() - start


def ours(left, right):
    return check_text(rf"\[ Q = {left} = {right} \]")[-1].verdict.confirmed


def theirs(left, right):
    from math_verify import parse, verify

    return verify(parse(f"${left}$"), parse(f"${right}$"))


def per_claim():
    times = {ours: [], theirs: []}
    for turn, letters in enumerate(LETTERS):
        names = str.maketrans("ABNY", letters)
        for left, right, truth in CLAIMS:
            sides = left.translate(names), right.translate(names)
            results = {tool: timed(tool, *sides) for tool in times}
            assert results[ours][0] == truth, sides
            if turn and results[theirs][0] == truth:  # the first round loads both
                for tool in times:
                    times[tool].append(results[tool][1])
    print(f"{len(times[ours])} claims that both get right   geometric mean     mean")
    for name, tool in (("symbayes", ours), ("math-verify", theirs)):
        mean = sum(times[tool]) / len(times[tool])
        print(f"{name:32}{geometric_mean(times[tool]) * 1000:11.1f} ms{mean * 1000:7.1f} ms")
    print(f"{'ratio':32}{geometric_mean(times[theirs]) / geometric_mean(times[ours]):11.1f}")


def growth():
    print("\nsections   links   seconds")
    for first, count in ((1000, 30), (2000, 300)):
        text = "".join(SECTION.replace("NUMBER", str(first + n)) for n in range(count))
        findings, seconds = timed(check_text, text)
        print(f"{count:8}{len(findings):8}{seconds:10.2f}")


def main():
    per_claim()
    growth()
    for folder in sys.argv[1:]:
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("symbayes"), "check", folder]
        summary = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1]
        print(f"\n{folder}: {time.perf_counter() - start:.1f} s\n{summary}")


if __name__ == "__main__":
    main()
