#!/usr/bin/env python3
"""Time kernels as users write them, on the cpu device, beside plain Go, C and ISPC.

Run it from the root of the checkout. It needs GCC. The status is 1 if a target is missed.
"""
import argparse
import os
import pathlib
import subprocess
import sys
import tempfile

PEERS = pathlib.Path(__file__).resolve().with_name("kernels") / "peers"


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="which to time (default: all)")
    flags.add_argument("--ispc", default="ispc", help="the ISPC compiler")
    given = flags.parse_args()
    gcc = ["gcc", "-O3", "-march=native", "-fopenmp", "-fPIC", "-c", str(PEERS / "peers.c")]
    compilers = {"c": gcc, "cfast": [*gcc, "-ffast-math"], "ispc": [given.ispc, "-O3", "--pic", "--woff", str(PEERS / "peers.ispc")]}
    with tempfile.TemporaryDirectory() as temporary:
        for name, compiler in compilers.items():
            stem = os.path.join(temporary, name)
            subprocess.check_call([*compiler, "-o", stem + ".o"])
            # It is linked without -ffast-math, which would flush subnormals in the whole process.
            subprocess.check_call(["gcc", "-shared", "-fopenmp", stem + ".o", "-o", stem + ".so", "-lm"])
        # OpenMP's idle threads would otherwise spin through the next side's turn.
        environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
        return subprocess.call(["go", "run", "./bench/kernels", "-peers", temporary, *given.workloads], env=environment)


sys.exit(main())
