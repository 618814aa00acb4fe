#!/usr/bin/env python3
"""Write files of random data with Python's gguf, and record what it reads from them.

Usage: reference.py

python.gguf      has every type of value and of tensor. Beside each quantised tensor that accel loads is one of F32,
                 named NAME.values, which gguf.quants.dequantize made from its random bytes.
python.json      has each tensor of that file as GGUFReader finds it.
big-endian.gguf  has one small tensor.
"""
import hashlib
import json
import pathlib

import gguf
import numpy as np
import numpy.typing as npt
from gguf import GGMLQuantizationType as Stored
from gguf import GGUFValueType as Kind

HERE = pathlib.Path(__file__).parent
RANDOM = np.random.default_rng(0)

# Where a block has 16-bit floats, which must be finite for its values to be compared.
SCALES = {Stored.Q8_0: [0], Stored.Q4_0: [0], Stored.Q5_0: [0], Stored.Q4_K: [0, 2], Stored.Q5_K: [0, 2], Stored.Q6_K: [208]}


def add_metadata(writer: gguf.GGUFWriter) -> None:
    writer.add_custom_alignment(64)
    for kind, value in {
        Kind.UINT8: 255, Kind.INT8: -128, Kind.UINT16: 65535, Kind.INT16: -32768, Kind.UINT32: 2**32 - 1,
        Kind.INT32: -2**31, Kind.UINT64: 2**64 - 1, Kind.INT64: -2**63, Kind.FLOAT32: 0.1, Kind.FLOAT64: 0.1,
        Kind.BOOL: True, Kind.STRING: "na\u00efve\n\u4e16\u754c",
    }.items():
        name = kind.name.lower()
        writer.add_key_value(name, value, kind)
        writer.add_key_value(f"{name}.array", [type(value)(), value], Kind.ARRAY, sub_type=kind)
    writer.add_block_count(30)
    writer.add_token_list(["a", "b", "c"])
    writer.add_array("nested", [[1, -2], ["a", "bc"], [[0.5], [1.5, 2.5]]])


def random_rows(stored: Stored, rows: int, blocks: int) -> npt.NDArray[np.uint8]:
    _, block_size = gguf.GGML_QUANT_SIZES[stored]
    data = RANDOM.integers(0, 256, (rows, blocks, block_size), dtype=np.uint8)
    for at in SCALES.get(stored, []):
        data[:, :, at:at + 2] = RANDOM.normal(size=(rows, blocks, 1)).astype(np.float16).view(np.uint8)
    return data.reshape(rows, -1)


def add_tensors(writer: gguf.GGUFWriter) -> None:
    for stored in Stored:
        block_len, _ = gguf.GGML_QUANT_SIZES[stored]
        loadable = stored in SCALES or block_len == 1
        data = random_rows(stored, 3, 2) if loadable else random_rows(stored, 1, 1)
        writer.add_tensor(stored.name, data, raw_dtype=stored)
        if stored in SCALES:
            writer.add_tensor(f"{stored.name}.values", gguf.quants.dequantize(data, stored))
    writer.add_tensor("token_embd.weight", random_rows(Stored.Q8_0, 3, 1), raw_dtype=Stored.Q8_0)
    writer.add_tensor("four dimensions", np.arange(120, dtype=np.int16).reshape(2, 3, 4, 5))


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe(tensor: gguf.ReaderTensor) -> str:
    shape = " ".join(str(n) for n in reversed(tensor.shape))
    digest = hashlib.sha256(tensor.data.tobytes()).hexdigest()
    return f"{tensor.name}: {tensor.tensor_type.name}[{shape}] {digest[:16]}"


def main() -> None:
    writer = gguf.GGUFWriter(HERE / "python.gguf", "llama")
    add_metadata(writer)
    add_tensors(writer)
    finish(writer)
    tensors = [describe(tensor) for tensor in gguf.GGUFReader(HERE / "python.gguf").tensors]
    (HERE / "python.json").write_text(json.dumps(tensors, indent=1) + "\n")

    writer = gguf.GGUFWriter(HERE / "big-endian.gguf", "test", endianess=gguf.GGUFEndian.BIG)
    writer.add_tensor("a", np.ones(2, dtype=np.float32))
    finish(writer)


if __name__ == "__main__":
    main()
