#!/usr/bin/env python3
"""Time `accel mem summary` on made-up snapshots, beside Python just loading them.

Usage: snapshots.py ACCEL EVENTS...
"""
import multiprocessing
import os
import pathlib
import pickle
import random
import subprocess
import sys
import tempfile
import time

LOAD = "import gc, os, pickle, sys; gc.disable(); pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"


def write(path: pathlib.Path, count: int) -> None:
    """As PyTorch's, the events share their frames, and the lists of them."""
    chance = random.Random(1)
    frames = [{"filename": f"/app/model/part{i % 40}.py", "line": i, "name": f"forward{i}"} for i in range(500)]
    stacks = [chance.sample(frames, 24) for _ in range(2000)]
    slot, slots = 2 << 20, 4096
    live: dict[int, int] = {}
    events: list[dict[str, object]] = []

    def add(action: str, address: int, size: int) -> None:
        events.append({"action": action, "addr": address, "size": size, "stream": 0, "time_us": len(events), "frames": chance.choice(stacks)})

    add("segment_alloc", 1 << 40, slot * slots)
    while len(events) < count:
        address = (1 << 40) + slot * chance.randrange(slots)
        if address in live:
            add("free_requested", address, live[address])
            add("free_completed", address, live.pop(address))
        else:
            live[address] = chance.randrange(1, slot)
            add("alloc", address, live[address])
    blocks = [{"address": a, "size": slot, "requested_size": live.get(a, 0), "state": "active_allocated" if a in live else "inactive", "frames": []}
              for a in range(1 << 40, (1 << 40) + slot * slots, slot)]
    segment = {"device": 0, "address": 1 << 40, "total_size": slot * slots, "stream": 0, "segment_type": "large", "blocks": blocks}
    with path.open("wb") as file:
        pickle.dump({"segments": [segment], "device_traces": [events]}, file, protocol=4)


def cost(*command: str | pathlib.Path) -> str:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss >> 10} MiB"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print("| Events | File | `accel mem summary` | `pickle.load` |\n" + "| --- " * 4 + "|")
    for count in map(int, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "snapshot.pickle")
            writer = multiprocessing.Process(target=write, args=(path, count))  # whose memory the others must not inherit
            writer.start()
            writer.join()
            print(f"| {count:,} | {path.stat().st_size >> 20} MiB | {cost(sys.argv[1], 'mem', 'summary', path)} | {cost(sys.executable, '-c', LOAD, path)} |", flush=True)
