#!/usr/bin/env python3
"""Print what llvm-mca finds for the inner NEON loops, as Go assembles them: the table of docs/performance.md.

A figure is the share of a modelled core's multiply-add peak. The model has no cache misses and no mispredicted
branches, so this is no measurement. The status is 1 if the f32 product's loop over packed blocks is below 85%.
"""
import argparse
import dataclasses
import os
import pathlib
import re
import subprocess
import sys
import tempfile

CORES = ["neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2"]
LEAST = 0.85
ROUNDS = 200


@dataclasses.dataclass
class Loop:
    title: str
    function: str
    place: int = 0  # among the function's innermost loops that multiply and add
    least: float = 0


LOOPS = [
    Loop("`f32` blocks, left rows contiguous", "neonStripF32_6", least=LEAST),
    Loop("`f32` blocks, left columns contiguous", "neonStripF32_6", 1, LEAST),
    Loop("`f32` blocks, any strides", "neonTileF32_6x4", 2, LEAST),
    Loop("`f32` blocks, while packing", "neonPackingStripF32_6"),
    Loop("`f64` blocks", "neonStripF64_6"),
    Loop("`f32` dot products, 1 row", "neonStreamF32ByColumns_1"),
    Loop("`f32` dot products, 6 rows", "neonStreamF32ByColumns_6"),
    Loop("`bf16` dot products, 1 row", "neonStreamBF16ByColumns_1"),
    Loop("`f16` dot products, 1 row", "neonStreamF16ByColumns_1"),
    Loop("`f32` pass along rows, 1 row", "neonStreamF32ByRows_1"),
    Loop("`f32` pass along rows, 6 rows", "neonStreamF32ByRows_6"),
    Loop("`bf16` decoding, scores of 4 queries", "neonScoreBF16_4"),
    Loop("`bf16` decoding, values for 4 queries", "neonMixBF16_4"),
]


def output(command: list[str], given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def instructions(llvm: str, binary: str, function: str) -> list[tuple[int, str]]:
    """Return the address and the text of each."""
    symbol = f"github.com/accel/accel/internal/host/simd.{function}.abi0"
    listing = output([f"llvm-objdump-{llvm}", "--no-show-raw-insn", f"--disassemble-symbols={symbol}", binary])
    return [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\s+(.*)$", listing, re.MULTILINE)]


def inner_loops(code: list[tuple[int, str]]) -> list[list[str]]:
    """Return the loops that multiply and add, and hold no other branch."""
    loops = []
    for end, last in code:
        branch = re.match(r"(b\.\w+)\s+0x([0-9a-f]+)", last)
        if not branch:
            continue
        body = [text for at, text in code if int(branch[2], 16) <= at < end]
        if multiply_adds(body) and not any(text.startswith(("b.", "cb")) for text in body):
            loops.append(["top:", *body, f"{branch[1]} top"])
    return loops


def multiply_adds(body: list[str]) -> int:
    return sum(text.startswith("fmla") for text in body)


def rate(llvm: str, core: str, body: list[str]) -> float:
    """Return the multiply-add instructions in a cycle."""
    command = [f"llvm-mca-{llvm}", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ROUNDS}", "-all-views=0", "-summary-view"]
    cycles = re.findall(r"Total Cycles:\s+(\d+)", output(command, "\n".join(body)))[0]
    return multiply_adds(body) * ROUNDS / int(cycles)


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--llvm", default="19", help="the version of Debian's llvm package; older ones model these cores as others")
    llvm = flags.parse_args().llvm

    independent = [f"fmla v{i}.4s, v30.4s, v31.4s" for i in range(24)]
    peaks = {core: round(rate(llvm, core, independent)) for core in CORES}
    print("| Loop |", " | ".join(core.removeprefix("neoverse-").upper() for core in CORES), "|")
    print("| --- " * (1 + len(CORES)) + "|")
    print("| The peak, in instructions a cycle |", " | ".join(map(str, peaks.values())), "|")

    status = 0
    with tempfile.TemporaryDirectory() as folder:
        binary = os.path.join(folder, "simd.test")
        subprocess.run(["go", "test", "-c", "-o", binary, "./internal/host/simd"], check=True,
                       cwd=pathlib.Path(__file__).parent.parent, env=os.environ | {"GOOS": "linux", "GOARCH": "arm64"})
        for loop in LOOPS:
            body = inner_loops(instructions(llvm, binary, loop.function))[loop.place]
            shares = [rate(llvm, core, body) / peak for core, peak in peaks.items()]
            print(f"| {loop.title} |", " | ".join(f"{share:.1%}" for share in shares), "|")
            if min(shares) < loop.least:
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
