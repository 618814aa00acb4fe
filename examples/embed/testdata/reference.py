"""Writes reference.json: the embeddings that transformers gives some texts, each by itself and so with no padding.

Run it in this folder, with `torch` and `transformers` installed.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "A cat sits on the mat.",
    "Shares fell 3.5% on Monday, after the central bank's “surprise” decision to raise its rates again.",
    "",
    " ".join(f"Step {n} of the long procedure takes {n * n} minutes." for n in range(12)),
    "Café 日本語 [SEP] 😀",
]


def unit(vector: torch.Tensor) -> list[float]:
    return [round(x, 6) for x in (vector / vector.norm()).tolist()]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL, split_special_tokens=True)
    model = AutoModel.from_pretrained(MODEL).eval()
    with torch.no_grad():
        states = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in TEXTS]
    reference = {"Texts": TEXTS, "Means": [unit(state.mean(0)) for state in states], "First": unit(states[0][0])}
    Path("reference.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
