"""PyTorch's side of the comparison: `pytorch.py DEVICE NAME` prints the rate of one row of `accel bench`."""
import itertools
import os
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F

LARGE, MEDIUM = 64 << 20, 16 << 20


class Round(NamedTuple):
    run: Callable[[], object]
    units: float


def matmul(dtype: torch.dtype, n: int) -> Round:
    left, right, product = torch.randn(3, n, n, dtype=dtype)
    return Round(lambda: torch.matmul(left, right, out=product), 2e-9 * n**3)


def add(fresh: bool) -> Round:
    x, y = torch.rand(LARGE), torch.rand(LARGE)
    total = None if fresh else x + y
    return Round(lambda: torch.add(x, y, out=total), 12e-9 * LARGE)


def cast() -> Round:
    wide = torch.rand(LARGE)
    narrow = wide.bfloat16()
    return Round(lambda: narrow.copy_(wide), 6e-9 * LARGE)


def softmax() -> Round:
    scores = torch.randn(16384, 1024)
    chances = scores.clone()
    return Round(lambda: torch.softmax(scores, 1, out=chances), 8e-9 * scores.numel())


def adamw() -> Round:
    weights = torch.randn(MEDIUM, requires_grad=True)
    weights.grad = torch.randn(MEDIUM)
    return Round(torch.optim.AdamW([weights], lr=1e-3, fused=True).step, 1e-9 * MEDIUM)


def launch() -> Round:
    x, y = torch.rand(1), torch.rand(1)
    return Round(lambda: x.add_(y), 1e-6)


def training_step(batch: int, *widths: int) -> Round:
    layers = [torch.nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    optimizer = torch.optim.AdamW([p for layer in layers for p in layer.parameters()], lr=1e-8, fused=True)  # accel's rate
    inputs, labels = torch.randn(batch, widths[0]), torch.randint(0, widths[-1], [batch])

    def run() -> None:
        hidden = inputs
        for layer in layers[:-1]:
            hidden = layer(hidden).relu()
        F.cross_entropy(layers[-1](hidden), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    return Round(run, 1)


ROWS: dict[str, Callable[[], Round]] = {
    **{f"matmul/f32/{n}": lambda n=n: matmul(torch.float32, n) for n in (256, 1024, 2048)},
    "matmul/bf16/2048": lambda: matmul(torch.bfloat16, 2048),
    "add/into": lambda: add(fresh=False),
    "add/fresh": lambda: add(fresh=True),
    "sum": lambda: Round(torch.rand(LARGE).sum, 4e-9 * LARGE),
    "cast/bf16": cast,
    "softmax": softmax,
    "rand": lambda: Round(torch.ones(MEDIUM).uniform_, 1e-9 * MEDIUM),
    "randn": lambda: Round(torch.ones(MEDIUM).normal_, 1e-9 * MEDIUM),
    "adamw": adamw,
    "launch": launch,
    "alloc": lambda: Round(lambda: torch.empty(4096, dtype=torch.uint8), 1e-6),
    **{f"mlp/{batch}": lambda batch=batch: training_step(batch, 784, 512, 512, 10) for batch in (1, 32, 256)},
    "digits": lambda: training_step(64, 64, 256, 256, 10),
}


def rate(work: Round, wait: Callable[[], None]) -> float:
    """Time as `accel bench` does: samples of about 2 ms that end with a wait, for 0.4 s, and their median."""
    def sample(rounds: int) -> float:
        return timeit.timeit(work.run, number=rounds) + timeit.timeit(wait, number=1)

    sample(2)
    rounds = 1
    while sample(rounds) < 1e-3:
        rounds *= 2
    samples = [sample(rounds) for _ in range(5)]
    while sum(samples) < 0.4:
        samples.append(sample(rounds))
    return work.units * rounds / statistics.median(samples)


if __name__ == "__main__":
    device, name = sys.argv[1:]
    device = device.replace("hip", "cuda")  # as PyTorch names AMD's cards
    if not device.startswith("cpu"):
        torch.set_default_device(device)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print(rate(ROWS[name](), torch.get_device_module(device).synchronize))
