#!/usr/bin/env python3
"""Time everyday operations, in many types, shapes and layouts, in accel and in PyTorch by turns.

Run it from the root of the checkout. On the CPU, the status is 1 if the geometric mean or the worst ratio is under its target.
In a table, an operand is a shape, and then perhaps ",T" (a transposed view of it), ",mask" or ",<N" (indices below N).
"""
import argparse
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile

FOLDER = pathlib.Path(__file__).resolve().with_name("sweep")
LEAST_MEAN, LEAST = 1.5, 0.8


def is_plain_product(case: dict) -> bool:
    return case["Op"] == "matmul" and case["DType"] in ("f32", "f64") and len(case["Operands"][0]["Shape"]) == 2


def keep_best(best: dict[str, float], times: dict[str, float]) -> None:
    for name, seconds in times.items():
        best[name] = min(seconds, best.get(name, seconds))


def run_peer(command: list[str], cases: list[dict], environment: dict[str, str]) -> dict[str, float]:
    return json.loads(subprocess.check_output(command, input=json.dumps(cases), env=environment, text=True))


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("words", nargs="*", help="only the cases whose line holds each of these")
    flags.add_argument("--cases", type=pathlib.Path, default=FOLDER / "cases.tsv", help="the table")
    flags.add_argument("--python", default=sys.executable, help="a Python that has PyTorch")
    flags.add_argument("--blas", help="a BLAS library for PyTorch to try too, on plain products")
    flags.add_argument("--device", default="cpu")
    flags.add_argument("--program", help="bench/sweep, if it has been built")
    flags.add_argument("--turns", type=int, default=3, help="runs of each side, of which the best counts")
    given = flags.parse_args()
    if given.turns < 1:
        flags.error("it needs a turn or more")

    # OpenBLAS would follow its variables to slower code, and glibc would give PyTorch fresh pages for each result.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment |= {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
    peer = [given.python, "-B", str(FOLDER / "peer.py"), given.device]
    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as temporary:
        program = given.program or os.path.join(temporary, "sweep")
        if not given.program:
            subprocess.check_call(["go", "build", "-o", program, "./bench/sweep"])
        for _ in range(given.turns):
            timed = subprocess.run([program, "-json", "-device", given.device, given.cases, *given.words], stdout=subprocess.PIPE, check=False)
            if timed.returncode:  # it has said why
                return timed.returncode
            cases = json.loads(timed.stdout)
            keep_best(ours, {case["Name"]: case["Seconds"] for case in cases})
            keep_best(theirs, run_peer(peer, cases, environment))
            if given.blas:
                keep_best(theirs, run_peer(peer, list(filter(is_plain_product, cases)), environment | {"LD_PRELOAD": given.blas}))

    ratios = {name: theirs[name] / ours[name] for name in ours}
    print(f"{'':66}{'accel µs':>10}{'PyTorch':>10}{'ratio':>8}")
    for name, ratio in ratios.items():
        print(f"{name:66}{ours[name] * 1e6:10.0f}{theirs[name] * 1e6:10.0f}{ratio:8.2f}")
    mean = statistics.geometric_mean(ratios.values())
    slow = sum(ratio < LEAST for ratio in ratios.values())
    print(f"mean {mean:.2f} (target {LEAST_MEAN}); {slow} of {len(ratios)} under {LEAST}")
    return int(given.device == "cpu" and (mean < LEAST_MEAN or slow > 0))


sys.exit(main())
