#!/usr/bin/env python3
"""Run examples/classify and PyTorch alternately on ResNet-18 in f32, and print the time of a batch.

It needs Go, and a Python that has timm. Each side takes the same weights, input and threads in a process of its own, runs once to warm
up, and then reports its mean time. PyTorch runs eagerly, in its default layout and with the channels last. The status is 1 if accel is
slower than either at any size.
"""
import argparse
import concurrent.futures
import multiprocessing
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time

BATCHES = [1, 8]


def time_accel(binary: str, batch: int, threads: int, seconds: float) -> float:
    flags = ["-test.run=^$", f"-test.bench=Batch/^{batch}$", f"-test.benchtime={seconds}s"]
    output = subprocess.check_output([binary, *flags], env=os.environ | {"GOMAXPROCS": str(threads), "ACCEL_TEST_ALL": "1"}, text=True)
    return float(re.findall(r"([\d.]+) ns/op", output)[0]) / 1e9


def time_pytorch(batch: int, threads: int, seconds: float, channels_last: bool) -> float:
    import timm
    import torch

    torch.set_num_threads(threads)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval().to(memory_format=layout)
    image = (torch.arange(3 * 224 * 224) % 251 / 125 - 1).reshape(3, 224, 224)
    images = image.repeat(batch, 1, 1, 1).contiguous(memory_format=layout)
    with torch.inference_mode():
        model(images)
        start, runs = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            model(images)
            runs += 1
        return (time.perf_counter() - start) / runs


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--threads", type=int, default=os.cpu_count())
    flags.add_argument("--turns", type=int, default=5, help="runs of each side, of which the best counts")
    flags.add_argument("--seconds", type=float, default=1, help="the length of a run")
    given = flags.parse_args()
    if min(given.threads, given.turns, given.seconds) <= 0:
        flags.error("the threads, turns and seconds must be above 0")

    # OpenBLAS would follow its variables to slower code, and glibc would give PyTorch fresh pages for each result.
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    os.environ |= {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}

    missed = False
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer:
        binary = os.path.join(folder, "classify.test")
        subprocess.check_call(["go", "test", "-c", "-o", binary], cwd=pathlib.Path(__file__).parent.parent / "examples" / "classify")
        print("| Batch | accel, ms | PyTorch, ms | With the channels last, ms | Ratio to the faster |\n" + "| --- " * 5 + "|")
        for batch in BATCHES:
            turns = []
            for _ in range(given.turns):
                theirs = [peer.submit(time_pytorch, batch, given.threads, given.seconds, last).result() for last in (False, True)]
                turns.append([time_accel(binary, batch, given.threads, given.seconds), *theirs])
            ours, default, last = map(min, zip(*turns))
            missed |= ours > min(default, last)
            print(f"| {batch} | {1e3 * ours:.4g} | {1e3 * default:.4g} | {1e3 * last:.4g} | {min(default, last) / ours:.2f} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
