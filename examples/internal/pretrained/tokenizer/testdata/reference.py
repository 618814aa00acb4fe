"""Writes reference.json: what Hugging Face's tokenizers library makes of awkward texts.

Run it in this folder, with `tokenizers` and `huggingface_hub` installed. Qwen2's and Llama 3's steps are tried on GPT-2's vocabulary,
with only some of its merges, so that whole words and merged ones differ.
"""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

TEXTS = [
    "",
    "Hello, world!",
    "a   b    c  ",
    "  lead\n\n\ttab \r\n \n x.\r\n\r\n",
    "12345 x 3.14159, 1000000 ٣٤ ½ Ⅷ a1b22",
    "Café nai\u0308ve İstanbul ΟΔΟΣ Straße",
    "日本語のテキスト 한국어 \U00020000 हिन्दी",
    "😀👍🏽 👨‍👩‍👧 ok",
    "[CLS] a [MASK]b <|endoftext|><|endoftext|> <|im_start|>user\nhi<|im_end|> <|im_",
    "I'm DON'T they'LL it’s 'sup",
    "a\u00a0b\u200bc\x00d\ufffde\x04f\x85g\u2028h\u3000\u3000i\x1cj\x0bk\ufeff",
    "$5+x^2=`y`|~<z> «quoted» — f(x){return_1;}",
    "x" * 101 + " " + "ab" * 50,
    "Unbelievably, the photosynthesising archaeologists disagreed",
]
CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
SPACES = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
END = "<|endoftext|>"
ADDED = [
    {"id": 50256 + i, "content": content, "special": i == 0, "single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    for i, content in enumerate([END, "<|im_", "<|im_start|>"])
]
FRAMED = [{"SpecialToken": {"id": END, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": FRAMED,
    "pair": [*FRAMED, {"Sequence": {"id": "B", "type_id": 1}}],
    "special_tokens": {END: {"id": END, "ids": [50256], "tokens": [END]}},
}


def words(digits: str) -> dict[str, Any]:
    split = {"type": "Split", "pattern": {"Regex": CONTRACTIONS + digits + SPACES}, "behavior": "Isolated", "invert": False}
    return {"type": "Sequence", "pretokenizers": [split, BYTE_LEVEL]}


def case(model: str, pre: str, merges: int = 0, whole_words: bool = False, **sections: Any) -> dict[str, Any]:
    """Tries a model's tokenizer.json, with some sections replaced. `pre` is its name in GGUF."""
    file = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text(encoding="utf-8")) | sections
    if merges:
        file["model"] |= {"merges": file["model"]["merges"][:merges], "ignore_merges": whole_words}
    tokenizer = Tokenizer.from_str(json.dumps(file | {"padding": None, "truncation": None}))
    encoded = [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS]
    tokenizer.encode_special_tokens = True
    return {
        "Model": model,
        "Pre": pre,
        "Sections": sections,
        "Merges": merges,
        "WholeWords": whole_words,
        "Encoded": encoded,
        "Plain": [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS],
        "FramedHello": tokenizer.encode("Hello").ids,
        "Decoded": [tokenizer.decode(ids, skip_special_tokens=False) for ids in encoded] if pre else None,
    }


def main() -> None:
    gpt2 = "openai-community/gpt2"
    frame = {"type": "Sequence", "processors": [BYTE_LEVEL, TEMPLATE]}
    cases = {
        "bert": case("sentence-transformers/all-MiniLM-L6-v2", ""),
        "gpt2": case(gpt2, "gpt-2"),
        "smollm2": case("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm"),
        "qwen2": case(gpt2, "qwen2", 5000, normalizer={"type": "NFC"}, pre_tokenizer=words(r"\p{N}"), added_tokens=ADDED),
        "llama3": case(gpt2, "llama-bpe", 5000, True, pre_tokenizer=words(r"\p{N}{1,3}"), post_processor=frame),
    }
    Path("reference.json").write_text(json.dumps({"Texts": TEXTS, "Cases": cases}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
