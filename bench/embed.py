#!/usr/bin/env python3
"""Run examples/embed and onnxruntime alternately on all-MiniLM-L6-v2 in f32, and print the time of a batch.

It needs Go, and a Python that has onnxruntime and huggingface_hub. Each side takes the same tokens and threads, runs once to warm up,
and then reports its mean time. accel's includes pooling, which the ONNX model leaves out. The status is 1 if accel is slower at any size.
"""
import argparse
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time

SHAPES = {"1x16": (1, 16), "1x128": (1, 128), "32x128": (32, 128)}  # sentences by tokens


def time_accel(binary: str, name: str, threads: int, seconds: float) -> float:
    flags = ["-test.run=^$", f"-test.bench=Batch/^{name}$", f"-test.benchtime={seconds}s"]
    output = subprocess.check_output([binary, *flags], env=os.environ | {"GOMAXPROCS": str(threads), "ACCEL_TEST_ALL": "1"}, text=True)
    return float(re.findall(r"([\d.]+) ns/op", output)[0]) / 1e9


def time_onnxruntime(model: str, name: str, threads: int, seconds: float) -> float:
    """The session ends with the call, so that its threads do not spin during accel's turn."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    sentences, length = SHAPES[name]
    tokens = 1000 + np.arange(sentences * length, dtype=np.int64).reshape(sentences, length)
    inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
    session.run(None, inputs)
    start, runs = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        session.run(None, inputs)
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
    from huggingface_hub import hf_hub_download

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        binary = os.path.join(folder, "embed.test")
        subprocess.check_call(["go", "test", "-c", "-o", binary], cwd=pathlib.Path(__file__).parent.parent / "examples" / "embed")
        print("| Batch | accel, ms | onnxruntime, ms | Ratio |\n" + "| --- " * 4 + "|")
        for name in SHAPES:
            ours = theirs = float("inf")
            for _ in range(given.turns):
                ours = min(ours, time_accel(binary, name, given.threads, given.seconds))
                theirs = min(theirs, time_onnxruntime(model, name, given.threads, given.seconds))
            missed |= ours > theirs
            print(f"| {name} | {1e3 * ours:.4g} | {1e3 * theirs:.4g} | {theirs / ours:.2f} |", flush=True)
    return int(missed)


sys.exit(main())
