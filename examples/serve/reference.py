"""The server's model in PyTorch.

reference.py make      writes model.safetensors, with random weights, and the logits that the tests expect
reference.py time N    prints the median seconds of an eager forward pass over N tokens
"""
import json
import pathlib
import statistics
import struct
import sys
import timeit

import torch
import torch.nn.functional as F
from torch import Tensor

HERE = pathlib.Path(__file__).parent
VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 256, 512, 128, 4, 2


def make_weights() -> dict[str, Tensor]:
    torch.manual_seed(0)
    weights = {"tokens": torch.randn(VOCABULARY, WIDTH) * 0.2, "positions": torch.randn(CONTEXT, WIDTH) * 0.2, "norm": torch.rand(WIDTH) + 0.5}
    for i in range(LAYERS):
        weights |= {f"{i}.{name}": torch.rand(WIDTH) + 0.5 for name in ("attention_norm", "mlp_norm")}
        for name, (inputs, outputs) in {"qkv": (WIDTH, 3 * WIDTH), "out": (WIDTH, WIDTH), "up": (WIDTH, 2 * WIDTH), "down": (2 * WIDTH, WIDTH)}.items():
            weights[f"{i}.{name}"] = torch.randn(inputs, outputs) / inputs**0.5
    return {name: w.bfloat16().float() for name, w in weights.items()}  # as they are stored


def forward(w: dict[str, Tensor], tokens: list[int]) -> list[float]:
    n = len(tokens)
    x = F.embedding(torch.tensor(tokens), w["tokens"]) + w["positions"][:n]
    for i in range(LAYERS):
        q, k, v = (F.rms_norm(x, [WIDTH], w[f"{i}.attention_norm"], 1e-5) @ w[f"{i}.qkv"]).view(1, n, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(n, WIDTH) @ w[f"{i}.out"]
        x = x + F.gelu(F.rms_norm(x, [WIDTH], w[f"{i}.mlp_norm"], 1e-5) @ w[f"{i}.up"]) @ w[f"{i}.down"]
    return (w["tokens"] @ F.rms_norm(x[-1], [WIDTH], w["norm"], 1e-5)).tolist()


def some_tokens(count: int) -> list[int]:
    return [(37 * i + count) % VOCABULARY for i in range(count)]


def save(weights: dict[str, Tensor]) -> None:
    header: dict[str, object] = {"__metadata__": {"heads": str(HEADS)}}
    data = b""
    for name, w in weights.items():
        stored = w.bfloat16().view(torch.uint8).numpy().tobytes()
        header[name] = {"dtype": "BF16", "shape": list(w.shape), "data_offsets": [len(data), len(data) + len(stored)]}
        data += stored
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    (HERE / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    cases = [{"tokens": some_tokens(n), "logits": [round(x, 7) for x in forward(weights, some_tokens(n))]} for n in (1, 16, 131, CONTEXT)]
    (HERE / "testdata" / "logits.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


with torch.inference_mode():
    match sys.argv[1:]:
        case ["make"]:
            save(make_weights())
        case ["time", count]:
            model, prompt = make_weights(), some_tokens(int(count))
            print(statistics.median(timeit.repeat(lambda: forward(model, prompt), number=1, repeat=300)))
        case _:
            sys.exit(__doc__)
