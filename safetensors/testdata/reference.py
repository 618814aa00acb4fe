#!/usr/bin/env python3
"""Ask Python's safetensors what files hold.

Usage: reference.py make            writes python.safetensors, which has every type that accel loads
       reference.py digest FILE...  writes digests.json: each tensor of each file, as Python reads it

After `make`, `go test -run TestPythonReadsOurs -update` writes accel.safetensors. Needs torch and safetensors.
"""
import hashlib
import json
import pathlib
import sys

import safetensors
import safetensors.torch
import torch

HERE = pathlib.Path(__file__).parent
NAMES = {
    torch.float64: "f64", torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16",
    torch.int64: "i64", torch.int32: "i32", torch.uint8: "u8", torch.bool: "bool",
}
WIDENED = {
    torch.int8: torch.int32, torch.int16: torch.int32, torch.uint16: torch.int32, torch.uint32: torch.int64,
    torch.float8_e4m3fn: torch.float16, torch.float8_e5m2: torch.float16,
}


def make() -> None:
    torch.manual_seed(0)
    every_byte = torch.arange(256, dtype=torch.uint8)
    tensors = {name: (torch.rand(3, 5) * 200 * (torch.rand(3, 5) > 0.3)).to(dtype) for dtype, name in NAMES.items()}
    for dtype in WIDENED:
        x = every_byte.clone().view(dtype)
        if dtype.is_floating_point:  # a NaN's bits are not defined
            x = every_byte[~x.float().isnan()].view(dtype)
        tensors[str(dtype)] = x
    tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(2, 0, 3), 'naïve "<name>"/层': torch.tensor([float("inf"), -0.0])}
    safetensors.torch.save_file(tensors, HERE / "python.safetensors", {"format": "pt", "note": "two\nlines"})


def describe(x: torch.Tensor) -> str:
    x = x.to(WIDENED.get(x.dtype, x.dtype))
    digest = hashlib.sha256(x.flatten().view(torch.uint8).numpy().tobytes()).hexdigest()
    return f"{NAMES[x.dtype]}[{' '.join(map(str, x.shape))}] {digest[:16]}"


def digest(paths: list[str]) -> None:
    files = {}
    for path in map(pathlib.Path, paths):
        with safetensors.safe_open(path, "pt") as f:
            files[path.name] = {"metadata": f.metadata(), "tensors": {name: describe(f.get_tensor(name)) for name in f.keys()}}
    (HERE / "digests.json").write_text(json.dumps(files, indent=1, sort_keys=True) + "\n")


match sys.argv[1:]:
    case ["make"]:
        make()
    case ["digest", *paths] if paths:
        digest(paths)
    case _:
        sys.exit(__doc__)
