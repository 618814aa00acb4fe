#!/usr/bin/env python3
"""Run `accel bench` and PyTorch alternately, and print the table of docs/performance.md.

The status is 1 if a row is below the least ratio that accel sets itself on the CPU.
"""
import argparse
import json
import os
import pathlib
import subprocess
import sys

LEAST = {
    "matmul/f32/256": 0.9, "matmul/f32/1024": 0.95, "matmul/f32/2048": 0.95, "matmul/bf16/2048": 0.85,
    "add/into": 0.95, "add/fresh": 5, "sum": 0.95, "cast/bf16": 0.95, "softmax": 1.2, "rand": 6, "randn": 4,
    "adamw": 0.95, "launch": 2.5, "alloc": 3, "mlp/1": 2, "mlp/32": 1.5, "mlp/256": 1.1, "digits": 3,
}


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("names", nargs="*", metavar="NAME", help="the rows that begin so (default: all)")
    flags.add_argument("--accel", default="accel", help="the accel command")
    flags.add_argument("--python", default=sys.executable, help="a Python that has PyTorch")
    flags.add_argument("--blas", help="a BLAS library for PyTorch to preload")
    flags.add_argument("--device", default="cpu")
    flags.add_argument("--turns", type=int, default=5, help="runs of each side, of which the best counts")
    given = flags.parse_args()
    names = [name for name in LEAST if name.startswith(tuple(given.names or [""]))]
    if not names or given.turns < 1:
        flags.error(f"it needs a turn or more, and some of: {' '.join(LEAST)}")

    script = pathlib.Path(__file__).with_name("pytorch.py")
    # OpenBLAS would follow its variables to slower code.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    if given.blas:
        environment["LD_PRELOAD"] = given.blas
    print("| Name | accel | PyTorch | Unit | Ratio | Target |\n" + "| --- " * 6 + "|")
    missed = False
    for name in names:
        ours = theirs = 0.0
        for _ in range(given.turns):
            [row] = json.loads(subprocess.check_output([given.accel, "bench", "--json", "--device", given.device, name]))
            ours = max(ours, row["value"])
            theirs = max(theirs, float(subprocess.check_output([given.python, script, given.device, name], env=environment)))
        missed |= given.device == "cpu" and ours < LEAST[name] * theirs
        print(f"| `{name}` | {ours:.4g} | {theirs:.4g} | {row['unit']} | {ours / theirs:.2f} | {LEAST[name]} |", flush=True)
    return int(missed)


sys.exit(main())
