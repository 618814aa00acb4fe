"""Write cases.jsonl and cases.safetensors, beside this file: what PyTorch gives for each tensor operation.

A line names a method of tensor.Scope, its arguments and its results. A tensor is the name of one in the
safetensors file, with the calls that make a view of it. Needs PyTorch, NumPy and gguf.
"""
import hashlib
import itertools
import json
import math
import pathlib
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import gguf
import torch
import torch.nn.functional as F
from torch import Tensor

HERE = pathlib.Path(__file__).parent
TYPES = {torch.float32: "F32", torch.float64: "F64", torch.float16: "F16", torch.bfloat16: "BF16",
         torch.int64: "I64", torch.int32: "I32", torch.uint8: "U8", torch.bool: "BOOL"}
ALL = list(TYPES)
FLOATS, NUMBERS, HALVES = ALL[:4], ALL[:7], ALL[2:4]
SIZED = {torch.int8: "I8", torch.int16: "I16", torch.uint16: "U16", torch.uint32: "U32", torch.uint64: "U64"}
TYPES |= SIZED
F32, I64 = torch.float32, torch.int64
SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -30.0, 30.0, 1e-30]

stored: dict[str, Tensor] = {}
lines: list[str] = []


def raw(x: Tensor) -> bytes:
    return x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy().tobytes() if x.numel() else b""


def store(x: Tensor) -> str:
    name = hashlib.sha256(f"{x.dtype}{x.shape}".encode() + raw(x)).hexdigest()[:8]
    stored[name] = x
    return name


@dataclass
class Input:
    """A stored tensor, or a view of one."""
    value: Tensor
    name: str
    views: tuple[tuple[str | int, ...], ...] = ()

    def transposed(self, a: int, b: int) -> "Input":
        return Input(self.value.transpose(a, b), self.name, (*self.views, ("Transpose", a, b)))

    def odd(self) -> "Input":
        return Input(self.value[..., 1::2], self.name, (*self.views, ("SliceStep", -1, 1, self.value.shape[-1], 2)))

    def expanded(self, *shape: int) -> "Input":
        return Input(self.value.expand(shape), self.name, (*self.views, ("Expand", *shape)))


@dataclass
class Quantized(Input):
    """Weights whose value gguf decodes from the stored bytes."""
    quantization: int = 0


def given(x: Tensor) -> Input:
    return Input(x, store(x))


def random(dtype: torch.dtype, *shape: int, seed: int = 0, low: float = -3, high: float = 3) -> Input:
    unit = torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    if dtype == torch.bool:
        return given(unit < 0.5)
    if dtype.is_floating_point:
        return given((low + unit * (high - low)).to(dtype))
    values = (unit * 200).long() - (100 if dtype.is_signed else 0)
    return given(values.masked_fill(values == 0, 7).to(dtype))  # no divisor is zero


def indices(count: int, *shape: int, dtype: torch.dtype = I64) -> Input:
    return given(torch.randint(count, shape, generator=torch.Generator().manual_seed(9)).to(dtype))


def special_rows(dtype: torch.dtype) -> Input:
    """A plain row, then one with each special value in it, then one that is all minus infinity."""
    x = random(dtype, 6, 19).value.clone()
    x[1, 17], x[2, 3], x[3, 0], x[4, 5], x[5] = math.nan, math.inf, -math.inf, 1e4, -math.inf
    return given(x)


def layouts(dtypes: list[torch.dtype], seed: int = 0, **bounds: float) -> Iterator[tuple[str, Input]]:
    """Yield matrices, the first of which is the operation's main case."""
    yield "main", random(dtypes[0], 5, 67, seed=seed, **bounds)
    for dtype in dtypes[1:]:
        yield TYPES[dtype], random(dtype, 2, 19, seed=seed, **bounds)
    yield "one", random(dtypes[0], 1, 1, seed=seed, **bounds)
    yield "empty", random(dtypes[0], 0, 5, seed=seed, **bounds)
    yield "transposed", random(dtypes[0], 7, 3, seed=seed, **bounds).transposed(0, 1)
    yield "stepped", random(dtypes[0], 3, 15, seed=seed, **bounds).odd()
    yield "expanded", random(dtypes[0], 3, 1, seed=seed, **bounds).expanded(3, 7)


def encode(arg: object) -> object:
    if isinstance(arg, Quantized):
        return {"bytes": {"tensor": arg.name}, "quantization": arg.quantization}
    if isinstance(arg, Input):
        return {"tensor": arg.name, "views": arg.views} if arg.views else {"tensor": arg.name}
    if isinstance(arg, dict):
        return {key: encode(value) for key, value in arg.items()}
    return str(arg).removeprefix("torch.") if isinstance(arg, torch.dtype) else arg


def case(op: str, label: str, reference: Callable[..., Tensor | tuple[Tensor, ...]], *args: object) -> None:
    results = reference(*(arg.value if isinstance(arg, Input) else arg for arg in args))
    want = [store(r.detach()) for r in (results if isinstance(results, tuple) else [results])]
    lines.append(json.dumps({"op": op, "label": label, "args": [encode(arg) for arg in args], "want": want}, separators=(",", ":")))


def wide(x: Tensor) -> Tensor:
    return x.float() if x.dtype in HALVES else x


def backward(forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Return what autograd gives for (grad, x, ...). Halves are rounded once, at the end."""
    def gradient(grad: Tensor, x: Tensor, *rest: object) -> Tensor:
        leaf = wide(x).detach().requires_grad_()
        y = forward(leaf, *(wide(r) if isinstance(r, Tensor) else r for r in rest))
        return torch.autograd.grad(y, leaf, wide(grad))[0].to(x.dtype)
    return gradient


def widened(reference: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Return a reference that rounds halves once, at the end."""
    return lambda *args: reference(*(wide(a) if isinstance(a, Tensor) else a for a in args)).to(args[0].dtype)


def gelu_tanh(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def elementwise(op: str, reference: Callable[..., Tensor], count: int, dtypes: list[torch.dtype], *rest: float,
                specials: list[float] = SPECIALS) -> None:
    for operands in zip(*(layouts(dtypes, seed) for seed in range(count))):
        case(op, operands[0][0], reference, *(x for _, x in operands), *rest)
    if count > 1 and not op.endswith("Backward"):
        shapes = [(3, 1, 5), (4, 1), ()]
        case(op, "broadcast", reference, *(random(dtypes[0], *shapes[i], seed=i) for i in range(count)), *rest)
    for dtype in (d for d in dtypes if d in (F32, torch.bfloat16)):
        grid = torch.tensor(list(itertools.product(specials[:12 if count < 3 else 5], repeat=count)), dtype=dtype)
        case(op, f"specials-{TYPES[dtype]}", reference, *(given(column.clone()) for column in grid.T), *rest)


def elementwise_cases() -> None:
    for op in "Sqrt Rsqrt Exp Log Log1p Sin Cos Erf Floor Ceil Round Sigmoid Tanh".split():
        elementwise(op, getattr(torch, op.lower()), 1, FLOATS)
    for op in "Neg Abs ReLU".split():
        elementwise(op, getattr(torch, op.lower()), 1, NUMBERS)
    finite = [x for x in SPECIALS if not math.isinf(x)]
    for op, f in {"SiLU": F.silu, "GELU": F.gelu, "GELUTanh": gelu_tanh, "Softplus": F.softplus}.items():
        # At infinity PyTorch's GELU depends on the instruction set: NaN from one kernel, and infinity from another.
        elementwise(op, f, 1, FLOATS, specials=finite if op == "GELU" else SPECIALS)
        elementwise(op + "Backward", backward(f), 2, FLOATS, specials=finite)
    elementwise("LeakyReLU", F.leaky_relu, 1, FLOATS, 0.125)
    elementwise("LeakyReLUBackward", backward(F.leaky_relu), 2, FLOATS, 0.125)
    elementwise("ReLUBackward", backward(F.relu), 2, FLOATS)
    elementwise("SigmoidBackward", widened(torch.ops.aten.sigmoid_backward), 2, FLOATS)
    elementwise("TanhBackward", widened(torch.ops.aten.tanh_backward), 2, FLOATS)
    for op in "Add Sub Mul Maximum Minimum".split():
        elementwise(op, getattr(torch, op.lower()), 2, NUMBERS)
    elementwise("Div", lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"), 2, NUMBERS)
    elementwise("Pow", torch.pow, 2, FLOATS)
    elementwise("Clamp", torch.clamp, 3, NUMBERS)
    for op, f in {"Less": torch.lt, "LessEqual": torch.le, "Greater": torch.gt, "GreaterEqual": torch.ge}.items():
        elementwise(op, f, 2, NUMBERS)
    elementwise("Equal", torch.eq, 2, ALL)
    elementwise("NotEqual", torch.ne, 2, ALL)
    for op, count in {"And": 2, "Or": 2, "Not": 1}.items():
        elementwise(op, getattr(torch, "logical_" + op.lower()), count, [torch.bool])
    elementwise("Clone", torch.clone, 1, ALL)
    for (label, a), (_, b) in zip(layouts(ALL), layouts(ALL, 1)):
        case("Where", label, torch.where, random(torch.bool, a.value.shape[-1]), a, b)
    for source, to in itertools.product(ALL, ALL):  # PyTorch leaves a float that is out of an integer's range undefined
        label = "main" if (source, to) == (F32, torch.bfloat16) else f"{TYPES[source]}-{TYPES[to]}"
        case("Cast", label, Tensor.to, random(source, 19, low=0, high=200), to)
    for dtype in NUMBERS:
        case("Arange", "main" if dtype == F32 else TYPES[dtype], lambda d, a, step, n: (a + step * torch.arange(n)).to(d), dtype, 3, 2, 37)


def reduction_cases() -> None:
    def over(f: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda x, *axes: f(x, axes or tuple(range(x.dim())))

    def product(x: Tensor, axes: tuple[int, ...]) -> Tensor:
        last = wide(x).movedim(axes, tuple(range(-len(axes), 0))).flatten(-len(axes)).prod(-1)
        return last.to(x.dtype) if x.is_floating_point() else last

    reductions = {"Sum": (torch.sum, ALL), "Prod": (product, ALL), "Mean": (torch.mean, FLOATS), "Max": (torch.amax, NUMBERS),
                  "Min": (torch.amin, NUMBERS), "Norm": (lambda x, axes: torch.linalg.vector_norm(wide(x), dim=axes), FLOATS)}
    for op, (f, dtypes) in reductions.items():
        bounds = {"low": 0.9, "high": 1.1} if op == "Prod" else {}
        for label, x in layouts(dtypes, **bounds):
            case(op, label, over(f), x, -1)
            if label != "empty" or op not in ("Max", "Min"):
                case(op, label + "-columns", over(f), x, 0)
        case(op, "main-all", over(f), random(F32, 3, 1371, **bounds))
        case(op, "two-axes", over(f), random(F32, 3, 4, 5, **bounds), 0, 2)
        case(op, "specials", over(f), special_rows(F32), 1)
    for op, f in {"ArgMax": torch.argmax, "ArgMin": torch.argmin}.items():
        for label, x in [*layouts(NUMBERS), ("specials", special_rows(F32))]:
            case(op, label, f, x, 1)
        case(op, "main-columns", f, random(F32, 67, 5), 0)
    for op, descending in {"TopK": True, "BottomK": False}.items():
        def top(x: Tensor, axis: int, k: int, descending: bool = descending) -> tuple[Tensor, ...]:
            return tuple(r.narrow(axis, 0, k) for r in x.sort(dim=axis, descending=descending, stable=True))  # topk breaks ties anyhow
        for label, x in [*layouts(NUMBERS), ("specials", special_rows(F32))]:
            case(op, label, top, x, 1, min(5, x.value.shape[1]))
        case(op, "long", top, random(F32, 3, 1371), -1, 40)
        case(op, "columns", top, random(F32, 67, 5), 0, 67)


def row_cases() -> None:
    def layer_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], weight, bias, epsilon)

    def weight_gradient(grad: Tensor, x: Tensor, epsilon: float) -> Tensor:
        return backward(lambda w, x: layer_norm(x, w, None, epsilon))(grad, torch.ones(x.shape[-1], dtype=x.dtype), x)

    def masked_softmax(x: Tensor, mask: Tensor, axis: int) -> Tensor:
        return torch._safe_softmax(x.masked_fill(~mask, -math.inf) if mask.dtype == torch.bool else x + mask, axis)

    specials = [("specials", special_rows(F32))]
    for (label, x), (_, grad) in zip([*layouts(FLOATS), *specials], [*layouts(FLOATS, 1), ("", random(F32, 6, 19))]):
        dtype, (rows, width) = x.value.dtype, x.value.shape
        weight, bias, labels = random(dtype, width, seed=2), random(dtype, width, seed=3), indices(width, rows)
        for op, f, back in [("Softmax", torch.softmax, torch._softmax_backward_data),
                            ("LogSoftmax", torch.log_softmax, torch._log_softmax_backward_data)]:
            for suffix, axis in {"": 1, "-columns": 0}.items():
                case(op, label + suffix, widened(f), x, axis)
                case(op + "Backward", label + suffix, widened(lambda g, y, a, back=back: back(g, y, a, y.dtype)), grad, given(f(x.value, axis)), axis)
        case("MaskedSoftmax", label, widened(masked_softmax), x, random(torch.bool, width), 1)
        case("MaskedSoftmax", label + "-added", widened(masked_softmax), x, bias, -1)
        case("RMSNorm", label, widened(lambda x, w, e: F.rms_norm(x, x.shape[-1:], w, e)), x, weight, 1e-5)
        case("CrossEntropy", label, lambda x, y: F.cross_entropy(wide(x), y), x, labels)
        case("MSE", label, lambda a, b: F.mse_loss(wide(a), wide(b)), x, grad)
        scale = given(torch.tensor(2, dtype=wide(x.value).dtype))
        case("CrossEntropyBackward", label, backward(F.cross_entropy), scale, x, labels)
        case("MSEBackward", label, backward(F.mse_loss), scale, x, grad)
        case("LayerNormBiasBackward", label, lambda g: g.sum(0), grad)
        case("LayerNorm", label, widened(layer_norm), x, weight, bias, 1e-2)
        case("LayerNorm", label + "-plain", widened(layer_norm), x, None, None, 1e-2)
        case("LayerNormBackward", label, backward(lambda x, w, e: layer_norm(x, w, None, e)), grad, x, weight, 1e-2)
        case("LayerNormWeightBackward", label, weight_gradient, grad, x, 1e-2)
    case("MaskedSoftmax", "nothing-left", masked_softmax, random(F32, 2, 19), given(torch.tensor([[True], [False]])), 1)


def index_cases() -> None:
    def pad(x: Tensor, axis: int, p: dict[str, int]) -> Tensor:
        mode, last = ["constant", "reflect", "replicate", "circular"][p["Mode"]], x.double().movedim(axis, -1)
        return F.pad(last, (p["Before"], p["After"]), mode, p.get("Value")).movedim(-1, axis).to(x.dtype)

    for (label, x), (_, y) in zip([*layouts(ALL), ("specials", special_rows(F32))], [*layouts(ALL, 1), ("", special_rows(F32))]):
        rows, width = x.value.shape
        case("Gather", label, torch.gather, x, 1, indices(width, rows, 3))
        case("IndexSelect", label, torch.index_select, x, 1, indices(width, 4, dtype=torch.int32))
        case("Concat", label, lambda axis, *parts: torch.cat(parts, axis), 1, x, y)
        case("Pad", label, pad, x, 1, {"Before": 2, "After": 1, "Mode": 0, "Value": 1})
        if rows:
            case("Embedding", label, lambda table, index: table[index], x, indices(rows, 2, 2))
        if x.value.dtype != torch.bool:
            case("ScatterAdd", label, torch.scatter_add, x, 1, indices(width, rows, width), y)
    x = random(F32, 5, 9)
    case("ScatterAdd", "rows", torch.scatter_add, x, 0, indices(5, 11, 1).expanded(11, 9), random(F32, 11, 9))
    case("Concat", "rows", lambda axis, *parts: torch.cat(parts, axis), 0, x, random(F32, 0, 9), random(F32, 9, 2).transposed(0, 1))
    for mode, axis in itertools.product([1, 2, 3], [0, 1]):
        case("Pad", f"mode{mode}-axis{axis}", pad, x, axis, {"Before": 4, "After": 3, "Mode": mode})


def product_cases() -> None:
    def unit(dtype: torch.dtype, *shape: int, seed: int = 0) -> Input:
        return random(dtype, *shape, seed=seed, low=-1, high=1)

    for dtype in FLOATS:
        label = "main" if dtype == F32 else TYPES[dtype]
        case("MatMul", label, widened(torch.matmul), unit(dtype, 19, 37), unit(dtype, 37, 35, seed=1))
        case("MatMul", label + "-transposed", widened(torch.matmul), unit(dtype, 37, 19).transposed(0, 1), unit(dtype, 5, 37, seed=1).transposed(0, 1))
    for label, (a, b) in {"dot": [(67,), (67,)], "row": [(37,), (37, 35)], "column": [(19, 37), (37,)], "batches": [(2, 1, 3, 5), (3, 5, 7)],
                          "no-rows": [(0, 5), (5, 3)], "no-terms": [(3, 0), (0, 5)]}.items():
        case("MatMul", label, torch.matmul, unit(F32, *a), unit(F32, *b, seed=1))
    case("MatMul", "stepped", torch.matmul, unit(F32, 3, 14).odd(), unit(F32, 7, 10).odd())
    case("MatMul", "specials", torch.matmul, special_rows(F32), unit(F32, 19, 3))

    def conv(x: Tensor, weight: Tensor, bias: Tensor | None, options: dict[str, int]) -> Tensor:
        return F.conv1d(x, weight, bias, **{key.lower(): value for key, value in options.items()})

    for dtype in FLOATS:
        case("Conv1D", "main" if dtype == F32 else TYPES[dtype], widened(conv), unit(dtype, 2, 3, 37), unit(dtype, 5, 3, 3), unit(dtype, 5), {"Padding": 1})
    case("Conv1D", "options", conv, unit(F32, 2, 6, 41), unit(F32, 4, 3, 3), None, {"Stride": 2, "Padding": 5, "Dilation": 3, "Groups": 2})
    case("Conv1D", "depthwise", conv, unit(F32, 4, 41), unit(F32, 4, 1, 5), unit(F32, 4), {"Groups": 4})
    case("Conv1D", "views", conv, unit(F32, 1, 9, 3).transposed(1, 2), unit(F32, 2, 3, 4).odd(), None, {})
    case("Conv1D", "empty", conv, unit(F32, 0, 3, 9), unit(F32, 2, 3, 2), None, {})
    case("Conv1D", "specials", conv, special_rows(F32), unit(F32, 6, 1, 2), None, {"Groups": 6})

    def attend(q: Tensor, k: Tensor, v: Tensor, o: dict[str, Input | float]) -> Tensor:
        mask = o["Mask"].value if isinstance(o.get("Mask"), Input) else None
        if o.get("Causal"):
            mask = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril(o.get("Past", 0))
        return F.scaled_dot_product_attention(q, k, v, mask, scale=o.get("Scale"), enable_gqa=q.dim() > 2)

    def heads(dtype: torch.dtype, count: int, shared: int, queries: int, keys: int, depth: int) -> list[Input]:
        return [unit(dtype, 1, count, queries, depth), unit(dtype, 1, shared, keys, depth, seed=1), unit(dtype, 1, shared, keys, depth + 2, seed=2)]

    for dtype in FLOATS:
        case("Attention", "main" if dtype == F32 else TYPES[dtype], widened(attend), *heads(dtype, 2, 2, 7, 7, 5), {"Causal": True})
    case("Attention", "long", attend, *heads(F32, 1, 1, 131, 271, 3), {"Causal": True, "Past": 140})
    case("Attention", "shared-heads", attend, *heads(F32, 4, 2, 3, 19, 17), {"Scale": 0.5})
    case("Attention", "cache", attend, *heads(F32, 2, 1, 1, 37, 8), {"Causal": True, "Past": 36})
    case("Attention", "mask", attend, *heads(F32, 2, 2, 9, 2, 5), {"Mask": random(torch.bool, 9, 2)})
    case("Attention", "added-mask", attend, *heads(F32, 2, 2, 5, 19, 5), {"Mask": unit(F32, 2, 1, 19)})
    case("Attention", "views", attend, *(unit(F32, 2, 7, 3, 4, seed=i).transposed(1, 2) for i in range(3)), {})
    case("Attention", "empty", attend, *heads(F32, 2, 2, 0, 3, 5), {})
    case("Attention", "specials", attend, unit(F32, 3, 5), unit(F32, 6, 5), special_rows(F32), {})


def model_cases() -> None:
    def unit(dtype: torch.dtype, *shape: int, seed: int = 0) -> Input:
        return random(dtype, *shape, seed=seed, low=-1, high=1)

    def linear(x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
        return F.linear(wide(x), wide(w), bias if bias is None else wide(bias)).to(torch.promote_types(x.dtype, w.dtype))

    case("Linear", "main", linear, unit(F32, 2, 3, 19), unit(F32, 7, 19, seed=1), unit(F32, 7))
    case("Linear", "vector", linear, unit(F32, 19), unit(F32, 19, 7).transposed(0, 1), None)
    case("Linear", "empty", linear, unit(F32, 3, 0), unit(F32, 7, 0), unit(F32, 7))
    case("Lookup", "main", lambda w, i: w[i], unit(F32, 7, 19), indices(7, 2, 3))
    for half in HALVES:
        case("Linear", TYPES[half], linear, unit(F32, 2, 3, 19), unit(half, 7, 19, seed=1), unit(half, 7))
        case("MatMul", f"mixed-{TYPES[half]}", lambda a, b: a.float() @ b, unit(half, 2, 3, 19), unit(F32, 19, 7))

    for number, name in enumerate(["Q8_0", "Q4_0", "Q5_0", "Q4_K", "Q5_K", "Q6_K"], 1):
        kind = gguf.GGMLQuantizationType[name]
        length, size = gguf.GGML_QUANT_SIZES[kind]
        blocks = torch.randint(256, (3, 256 // length, size), generator=torch.Generator().manual_seed(number)).byte()
        blocks[..., {"Q4_K": [1, 3], "Q5_K": [1, 3], "Q6_K": [209]}.get(name, [1])] = 0x10  # the scales are small and finite
        rows = blocks.flatten(1)
        weights = Quantized(torch.from_numpy(gguf.dequantize(rows.numpy(), kind)), store(rows), quantization=number)
        levels = torch.randint(-127, 128, (2, 8, 32), generator=torch.Generator().manual_seed(0))
        levels[..., 0] = 127  # so that rounding to 8 bits changes nothing
        case("Dequantize", "main" if name == "Q5_K" else name, torch.clone, weights)
        case("Lookup", name, lambda w, i: w[i], weights, indices(3, 1, 2))
        case("Linear", name, linear, given(levels.flatten(1) / 128), weights, unit(F32, 3))

    def rotary(x: Tensor, positions: Tensor, frequencies: Tensor, o: dict[str, bool]) -> Tensor:
        n, y = len(frequencies), wide(x).clone()
        turn = torch.polar(torch.ones((), dtype=y.dtype), positions[..., None] * frequencies)
        first, second = (y[..., 0:2 * n:2], y[..., 1:2 * n:2]) if o.get("Interleaved") else (y[..., :n], y[..., n:2 * n])
        turned = torch.complex(first, second) * turn
        first[...], second[...] = turned.real, turned.imag
        return y.to(x.dtype)

    def rates(pairs: int, dtype: torch.dtype = F32) -> Input:
        return given(10000 ** -(torch.arange(pairs, dtype=dtype) / pairs))

    for dtype in FLOATS:
        frequencies = rates(9, torch.promote_types(dtype, F32))
        case("Rotary", "main" if dtype == F32 else TYPES[dtype], rotary, unit(dtype, 2, 3, 2, 18), indices(5000, 2, 3, 1), frequencies, {})
    case("Rotary", "interleaved", rotary, unit(F32, 2, 3, 2, 18), indices(50, 3, 1), rates(9), {"Interleaved": True})
    case("Rotary", "partial", rotary, unit(F32, 2, 3, 2, 18).transposed(1, 2), indices(50, 2, 1, 3, dtype=torch.int32), rates(5), {})
    case("Rotary", "empty", rotary, unit(F32, 0, 18), indices(50, 0), rates(9), {})

    def attend_in_use(q: Tensor, k: Tensor, v: Tensor, o: dict[str, Input | bool]) -> Tensor:
        last = o["Lengths"].value[:, None, None, None] - 1 - (torch.arange(q.shape[2]).flip(0)[:, None] if o.get("Causal") else 0)
        return F.scaled_dot_product_attention(wide(q), wide(k), wide(v), torch.arange(k.shape[2]) <= last, enable_gqa=True).to(q.dtype)

    for label, wanted, cached in [("main", F32, torch.float16), ("F32", F32, F32), ("BF16", torch.bfloat16, torch.bfloat16)]:
        for causal in [False, True]:
            operands = unit(wanted, 3, 2, 2, 8), unit(cached, 3, 1, 11, 8, seed=1), unit(cached, 3, 1, 11, 8, seed=2)
            case("Attention", f"{label}-lengths-{causal}", attend_in_use, *operands, {"Lengths": given(torch.tensor([11, 1, 6])), "Causal": causal})


def order_cases() -> None:
    def sort(x: Tensor, axis: int, descending: bool) -> tuple[Tensor, ...]:
        return tuple(x.sort(dim=axis, descending=descending, stable=True))

    specials = [("specials", special_rows(F32)), ("zeros", given(torch.tensor([SPECIALS * 3])))]
    for label, x in [*layouts(ALL), *specials]:
        case("Sort", label, sort, x, 1, False)
        case("Sort", label + "-descending", sort, x, -1, True)
        case("CumSum", label, torch.cumsum, x, 1)
    case("Sort", "columns", sort, random(torch.int32, 3, 67, 2), 1, True)
    case("Sort", "long", sort, random(torch.bfloat16, 1371), 0, False)
    case("CumSum", "main-columns", torch.cumsum, random(F32, 300, 3, low=0), 0)
    case("CumSum", "long", torch.cumsum, random(F32, 4200, low=0), 0)

    for label, x in layouts(ALL):
        rows, width = x.value.shape
        index = given(torch.randperm(width, generator=torch.Generator().manual_seed(9))[:19])
        case("IndexCopy", label, torch.index_copy, x, 1, index, random(x.value.dtype, rows, len(index.value), seed=1))
    case("IndexCopy", "rows", torch.index_copy, random(F32, 5, 19), 0, given(torch.tensor([4, 1])), random(F32, 19, 2).transposed(0, 1))
    case("IndexCopy", "nothing", torch.index_copy, random(F32, 5, 19), 0, indices(5, 0), random(F32, 0, 19))

    # The generators differ, so these weights leave nothing to chance.
    for dtype in FLOATS:
        label = "main" if dtype == F32 else TYPES[dtype]
        case("Multinomial", label, torch.multinomial, given(F.one_hot(torch.tensor([66, 0, 31])).to(dtype) * 3), 5, True)
    case("Multinomial", "main-distinct", torch.multinomial, given(torch.tensor([[1e-12, 0, 1e12, 1], [0, 1e12, 1, 1e-12]])), 3, False)


def ignored_label_cases() -> None:
    def loss(x: Tensor, labels: Tensor, ignored: int) -> Tensor:
        return F.cross_entropy(wide(x), labels, ignore_index=ignored)

    def both(label: str, x: Input, labels: Tensor, ignored: int) -> None:
        case("CrossEntropyIgnoring", label, loss, x, given(labels), ignored)
        case("CrossEntropyIgnoringBackward", label, backward(loss), given(torch.tensor(2, dtype=wide(x.value).dtype)), x, given(labels), ignored)

    for label, x in layouts(FLOATS):
        labels = indices(x.value.shape[1], x.value.shape[0]).value.clone()
        labels[1::3] = -100
        both(label, x, labels, -100)
    both("a-class", random(F32, 4, 5), torch.tensor([2, 0, 2, 4]), 2)
    both("all", random(F32, 2, 5), torch.tensor([-1, -1]), -1)
    case("CrossEntropyIgnoring", "specials", loss, special_rows(F32), given(torch.tensor([3, -1, -1, 1, 5, -1])), -1)


def sized_cases() -> None:
    """PyTorch has few operations for uint16, uint32 and uint64, so it does those in int64, which holds their values here."""
    def in_type(f: Callable[..., Tensor | tuple[Tensor, ...]], dtype: torch.dtype, gives_places: bool) -> Callable[..., Tensor | tuple[Tensor, ...]]:
        def reference(*args: object) -> Tensor | tuple[Tensor, ...]:
            if dtype.is_signed:
                return f(*args)
            result = f(*(a.long() if isinstance(a, Tensor) and a.dtype == dtype else a for a in args))
            if isinstance(result, tuple):
                return result[0].to(dtype), result[1]
            return result if gives_places or result.dtype == torch.bool else result.to(dtype)
        return reference

    binary = {"Add": torch.add, "Sub": torch.sub, "Mul": torch.mul, "Div": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
              "Maximum": torch.maximum, "Minimum": torch.minimum, "Equal": torch.eq, "NotEqual": torch.ne, "Less": torch.lt, "GreaterEqual": torch.ge}
    for dtype, name in SIZED.items():
        x, y, z = (random(dtype, 2, 19, seed=seed) for seed in range(3))
        calls = [
            *((op, f, x, y) for op, f in binary.items()),
            *((op, getattr(torch, op.lower()), x) for op in ("Neg", "Abs", "ReLU")),
            *((op, getattr(torch, op.lower()), x, 1) for op in ("Sum", "CumSum", "ArgMax", "ArgMin")),
            ("Max", torch.amax, x, 1), ("Min", torch.amin, x, 0), ("Prod", torch.prod, x, 0), ("Clamp", torch.clamp, x, y, z),
            ("Where", torch.where, random(torch.bool, 19), x, y), ("MatMul", torch.matmul, x, y.transposed(0, 1)),
            ("Sort", lambda x, axis, down: x.sort(dim=axis, descending=down, stable=True), x, 1, True),
            ("Gather", torch.gather, x, 1, indices(19, 2, 3)), ("ScatterAdd", torch.scatter_add, x, 1, indices(19, 2, 19), y),
            ("IndexSelect", lambda x, axis, index: x.index_select(axis, index.long()), x, 1, indices(19, 4, dtype=dtype)),
            ("IndexCopy", torch.index_copy, x, 0, given(torch.tensor([1, 0])), y),
        ]
        for op, f, *args in calls:
            case(op, f"sized-{name}", in_type(f, dtype, op in ("Sum", "CumSum", "Prod", "ArgMax", "ArgMin")), *args)
        for other in TYPES:
            case("Cast", f"sized-{name}-{TYPES[other]}", Tensor.to, x, other)
            if other not in SIZED:
                case("Cast", f"sized-{TYPES[other]}-{name}", Tensor.to, random(other, 19, low=0, high=120), dtype)


def extreme_norm_cases(label: str, x: Tensor, epsilon: float) -> None:
    """PyTorch overflows or cancels on these rows. So it is given each in float64, moved to 0 and scaled to about 1."""
    def tamed(f: Callable[..., Tensor], rows: Tensor, centred: bool) -> Tensor:
        results = []
        for row in rows.double():
            unit = math.ldexp(0.5, math.frexp(row.abs().max().item())[1])
            if centred and (row == row[0]).all():
                unit = 1.0  # a flat row has only epsilon to go by
            y = row / unit - (row[0].item() / unit if centred else 0)
            results.append(f(y, y.shape, eps=epsilon / unit / unit))
        return torch.stack(results)

    def gradient(grad: Tensor, rows: Tensor, *_: object) -> Tensor:
        leaf = rows.double().requires_grad_()
        return torch.autograd.grad(tamed(F.layer_norm, leaf, True), leaf, grad.double())[0].to(rows.dtype)

    # A gradient as large as the row's spread gives results of about 1, which the tolerance can tell from 0.
    half_spread = x.double().amax(1, keepdim=True) / 2 - x.double().amin(1, keepdim=True) / 2
    size = half_spread.clamp(math.sqrt(epsilon), torch.finfo(x.dtype).max / 2 ** 10)
    grad = (random(torch.float64, *x.shape, seed=1, low=-0.5, high=0.5).value * size).to(x.dtype)
    case("LayerNorm", label, lambda rows, *_: tamed(F.layer_norm, rows, True).to(x.dtype), given(x), None, None, epsilon)
    case("RMSNorm", label, lambda rows, *_: tamed(F.rms_norm, rows, False).to(x.dtype), given(x), None, epsilon)
    case("LayerNormBackward", label, gradient, given(grad), given(x), None, epsilon)


def extreme_cases() -> None:
    for dtype in FLOATS:
        name, limits = TYPES[dtype], torch.finfo(dtype)
        label = "main-extremes" if dtype == F32 else f"extremes-{name}"
        noise = random(torch.float64, 19, low=-1, high=1).value
        root, spike = math.sqrt(limits.max), F.one_hot(torch.tensor(0), 19).double()
        flat = [torch.full_like(noise, level) for level in (7.3, -7.3 * root, limits.max)]
        large = [noise * root * 4, noise * limits.max, noise - spike * limits.max / 2, (1 + noise * limits.eps * 4) * limits.max / 2]
        extreme_norm_cases(label, torch.stack([*flat, noise, *large]).to(dtype), 1e-5)
        small = [noise * limits.tiny ** 0.6, noise, noise * limits.tiny * 2 ** 10]
        extreme_norm_cases(f"small-{name}", torch.stack(small).to(dtype), 0)

        ends = given(torch.tensor([[limits.max], [-limits.max], [limits.tiny]], dtype=dtype))
        case("Norm", f"extremes-{name}", lambda x, axis: torch.linalg.vector_norm(wide(x), dim=axis), ends, 1)
        tail = given(torch.tensor([0.5, 1, 3], dtype=dtype).neg() - math.log(limits.max))
        case("SoftplusBackward", f"extremes-{name}", backward(F.softplus), given(torch.full((3,), limits.max / 2, dtype=dtype)), tail)
        slopes = given(torch.tensor([-2, -0.1, 0, 3, 30], dtype=dtype))
        case("GELUTanhBackward", f"extremes-{name}", backward(gelu_tanh), given(torch.full((5,), math.inf, dtype=dtype)), slopes)

    nearly_flat = torch.full((1, 2500), 1000.1)
    nearly_flat[0, 0] = nearly_flat[0, 0].nextafter(torch.tensor(math.inf))
    extreme_norm_cases("nearly-flat", nearly_flat, 0)


def image_cases() -> None:
    def keywords(options: dict[str, object]) -> dict[str, object]:
        return {"ceil_mode" if key == "Ceil" else key.lower(): value for key, value in options.items()}

    def conv(x: Tensor, weight: Tensor, bias: Tensor | None, options: dict[str, object]) -> Tensor:
        return F.conv2d(x, weight, bias, **keywords(options))

    def max_pool(x: Tensor, size: list[int], options: dict[str, object]) -> Tensor:
        return F.max_pool2d(x, size, **keywords(options))

    def avg_pool(x: Tensor, size: list[int], options: dict[str, object]) -> Tensor:
        named = keywords(options)
        return F.avg_pool2d(x, size, count_include_pad=not named.pop("excludepadding", False), **named)

    def batch_norm(x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
        return F.batch_norm(x, mean, variance, weight, bias, eps=epsilon)

    def unit(dtype: torch.dtype, *shape: int, seed: int = 0) -> Input:
        return random(dtype, *shape, seed=seed, low=-1, high=1)

    def statistics(dtype: torch.dtype) -> tuple[Input, Input]:
        return unit(dtype, 3, seed=1), random(dtype, 3, seed=2, low=0.1)

    halving = {"Stride": [2, 2], "Padding": [1, 1]}
    for dtype in FLOATS:
        label, x = "main" if dtype == F32 else TYPES[dtype], unit(dtype, 2, 3, 6, 7)
        case("Conv2D", label, widened(conv), x, unit(dtype, 5, 3, 3, 3), unit(dtype, 5), {"Padding": [1, 1]})
        case("MaxPool2D", label, widened(max_pool), x, [3, 3], halving)
        case("AvgPool2D", label, widened(avg_pool), x, [3, 3], halving)
        case("BatchNorm", label, widened(batch_norm), x, *statistics(dtype), unit(dtype, 3, seed=3), unit(dtype, 3, seed=4), 1e-5)

    x, channels_last = unit(F32, 2, 3, 6, 7), unit(F32, 2, 5, 4, 3).transposed(1, 3)
    specials, empty = given(special_rows(F32).value.unsqueeze(0)), unit(F32, 0, 3, 4, 4)
    sparse = {"Stride": [2, 3], "Padding": [4, 1], "Dilation": [3, 2], "Groups": 2}
    case("Conv2D", "options", conv, unit(F32, 1, 4, 7, 11), unit(F32, 6, 2, 2, 3), None, sparse)
    case("Conv2D", "depthwise", conv, unit(F32, 3, 6, 7), unit(F32, 6, 1, 3, 3), unit(F32, 6), halving | {"Groups": 3})
    case("Conv2D", "pointwise", conv, x, unit(F32, 2, 3, 1, 1), None, {})
    case("Conv2D", "views", conv, channels_last, unit(F32, 2, 3, 2, 4).odd(), unit(F32, 4).odd(), {})
    case("Conv2D", "empty", conv, empty, unit(F32, 2, 3, 2, 2), None, {})
    case("Conv2D", "specials", conv, specials, unit(F32, 2, 1, 1, 2), None, {"Padding": [1, 1]})
    for op, pool in {"MaxPool2D": max_pool, "AvgPool2D": avg_pool}.items():
        case(op, "defaults", pool, x, [2, 3], {})
        case(op, "ceil", pool, x, [3, 2], halving | {"Ceil": True})
        case(op, "ceil-of-no-step", pool, x, [7, 9], {"Ceil": True})
        case(op, "views", pool, channels_last, [2, 2], {"Stride": [1, 2]})
        case(op, "empty", pool, empty, [2, 2], {})
        case(op, "specials", pool, specials, [1, 3], {"Padding": [0, 1]})
    case("MaxPool2D", "dilated", max_pool, x, [2, 3], {"Stride": [1, 2], "Padding": [1, 1], "Dilation": [3, 2], "Ceil": True})
    case("AvgPool2D", "elements", avg_pool, x, [3, 4], halving | {"Ceil": True, "ExcludePadding": True})
    case("BatchNorm", "matrix", batch_norm, unit(F32, 5, 3), *statistics(F32), None, None, 0.5)
    case("BatchNorm", "views", batch_norm, channels_last, *statistics(F32), unit(F32, 6).odd(), None, 1e-5)
    case("BatchNorm", "mixed", batch_norm, unit(torch.bfloat16, 2, 3, 5), *statistics(F32), unit(F32, 3), unit(F32, 3, seed=4), 1e-5)
    case("BatchNorm", "empty", batch_norm, empty, *statistics(F32), None, None, 1e-5)


def write_safetensors(path: pathlib.Path) -> None:
    header: dict[str, object] = {"__metadata__": {"torch": torch.__version__}}
    data = bytearray()
    for name, x in sorted(stored.items(), key=lambda item: -item[1].element_size()):
        header[name] = {"dtype": TYPES[x.dtype], "shape": list(x.shape), "data_offsets": [len(data), len(data) + len(raw(x))]}
        data += raw(x)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


for add_cases in [elementwise_cases, reduction_cases, row_cases, index_cases, product_cases, image_cases, extreme_cases, model_cases,
                  order_cases, ignored_label_cases, sized_cases]:
    add_cases()
(HERE / "cases.jsonl").write_text("\n".join(lines) + "\n")
write_safetensors(HERE / "cases.safetensors")
