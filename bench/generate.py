#!/usr/bin/env python3
"""Run examples/generate and llama.cpp in turn, on the same GGUF files and threads, and print the tables of docs/performance.md.

llama.cpp must be built for this machine, with -DGGML_NATIVE=ON. Its convert_hf_to_gguf.py --outtype bf16 makes the
model. Each of its figures is the better of those with and without its flash attention. The status is 1 if a target is missed.
"""
import argparse
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable

ROOT = pathlib.Path(__file__).resolve().parent.parent
TIMED = ["BF16", "Q8_0", "Q4_0", "Q4_K_M"]
SCORED = [*TIMED, "Q5_0", "Q5_K", "Q6_K"]
# accel's benchmark, llama-bench's flags for the same work, and the least ratio
ROWS = {
    "Prefill of 512": ("Prefill", "-p 512 -n 0", 1.3),
    "Decoding after 16": ("Decode/^1x16$", "-p 0 -n 64 -d 16", 1),
    "Decoding after 2,048": ("Decode/^1x2048$", "-p 0 -n 64 -d 2048", 1),
}
LEAST_BATCH_GAIN, MOST_MEMORY, MOST_PERPLEXITY_GAP = 4, 1.15, 0.01
RUNS = 4  # of 512 tokens, for perplexity


def run(*command: object) -> tuple[str, float]:
    """Return a command's output, and its peak resident memory in MiB."""
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True, cwd=ROOT)
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        if status:
            sys.exit(f"{command[0]} failed:\n{output}{errors.read()}")
        return output or errors.read(), usage.ru_maxrss / 1024


def quantize(llama: pathlib.Path, model: pathlib.Path, file: pathlib.Path, kind: str) -> None:
    if kind == "Q5_K":  # Left to itself, llama.cpp takes Q5_1, which accel lacks, for rows that are no multiple of 256.
        run(llama / "llama-quantize", "--tensor-type", "ffn_down=q5_k", model, file, "Q5_0")
    else:
        run(llama / "llama-quantize", model, file, kind)


def number(pattern: str, text: str) -> float:
    return float(re.findall(pattern, text)[-1])


def best(turns: int, *sides: Callable[[], tuple[float, float]]) -> list[tuple[float, float]]:
    """Run the sides alternately, and return each one's best rate, with the memory of that run."""
    return [max(results) for results in zip(*([side() for side in sides] for _ in range(turns)))]


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("llama", type=pathlib.Path, help="the folder of llama.cpp's programs")
    flags.add_argument("model", type=pathlib.Path, help="a GGUF file in BF16, beside which the other types are kept")
    flags.add_argument("--types", nargs="+", default=SCORED, choices=SCORED)
    flags.add_argument("--tables", nargs="+", default=["speed", "perplexity"], choices=["speed", "perplexity"])
    flags.add_argument("--text", type=pathlib.Path, default=ROOT / "docs/architecture.md", help="for perplexity")
    flags.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    flags.add_argument("--turns", type=int, default=3, help="runs of each side, of which the best counts")
    given = flags.parse_args()
    os.environ["GOMAXPROCS"] = str(given.threads)
    llama, model = given.llama.resolve(), given.model.resolve()
    files = {kind: model if kind == "BF16" else model.with_suffix(f".{kind}.gguf") for kind in given.types}
    for kind, file in files.items():
        if not file.exists():
            quantize(llama, model, file, kind)
    program = model.with_name("generate.test")
    run("go", "test", "-C", "examples/generate", "-c", "-o", program)

    def ours(kind: str, benchmark: str, unit: str, *options: object) -> tuple[float, float]:
        output, memory = run(program, "-test.run=^$", f"-test.bench={benchmark}", "-test.benchtime=3x", "-model", files[kind], *options)
        return number(rf"([\d.]+) {unit}", output), memory

    def theirs(kind: str, options: str, flash: int) -> tuple[float, float]:
        output, memory = run(llama / "llama-bench", "-m", files[kind], "-t", given.threads, "-r", 3, "-fa", flash, "-o", "json", *options.split())
        return json.loads(output)[0]["avg_ts"], memory

    met = []
    if "speed" in given.tables:
        heading("Type", "Work", "accel, tokens/s", "llama.cpp", "Ratio", "accel, MiB", "llama.cpp", "Ratio")
    for kind in (kind for kind in TIMED if kind in files and "speed" in given.tables):
        for work, (benchmark, options, least) in ROWS.items():
            (rate, memory), *peers = best(given.turns, lambda: ours(kind, benchmark, "tokens/s"),
                                          lambda: theirs(kind, options, 0), lambda: theirs(kind, options, 1))
            peer, peer_memory = max(peers)
            met += [rate >= least * peer, memory <= MOST_MEMORY * peer_memory]
            print(f"| {kind} | {work} | {rate:.0f} | {peer:.0f} | {rate / peer:.2f} | {memory:.0f} | {peer_memory:.0f} | {memory / peer_memory:.2f} |", flush=True)
        (one, _), (eight, _) = best(given.turns, lambda: ours(kind, "Decode/^1x16$", "tokens/s"), lambda: ours(kind, "Decode/^8x16$", "tokens/s"))
        met.append(eight >= LEAST_BATCH_GAIN * one)
        print(f"| {kind} | Eight sequences | {eight:.0f}, or {eight / one:.1f} times one | | | | | |", flush=True)

    if "perplexity" in given.tables:
        heading("Type", "accel's perplexity", "llama.cpp's", "Difference")
        for kind, file in files.items():
            value, _ = ours(kind, "Perplexity", "perplexity", "-test.benchtime=1x", "-text", given.text.resolve(), "-runs", RUNS)
            output, _ = run(llama / "llama-perplexity", "-m", file, "-f", given.text.resolve(), "-c", 512, "--chunks", RUNS, "-t", given.threads, "--no-escape")
            peer = number(r"\[\d+\]([\d.]+)", output)
            met.append(abs(value / peer - 1) <= MOST_PERPLEXITY_GAP)
            print(f"| {kind} | {value:.2f} | {peer:.2f} | {value / peer - 1:+.2%} |", flush=True)
    return int(not all(met))


sys.exit(main())
