"""Writes reference.json, with what transformers gives in f32, and the two tiny models with random weights that it speaks of.

Run it in this folder, with `torch` and `transformers` installed.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, PretrainedConfig, PreTrainedModel, Qwen2Config

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = ["Tell a long story about a lighthouse keeper.", "Thank you!"]
TINY = {"vocab_size": 40, "hidden_size": 32, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4,
        "num_key_value_heads": 2, "max_position_embeddings": 512, "eos_token_id": [2, 3]}
SLOWED = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
          "original_max_position_embeddings": 64}


def logits(model: PreTrainedModel, tokens: list[int], step: int) -> dict[str, object]:
    """Some of the logits after each token."""
    values = model(torch.tensor([tokens])).logits.flatten()[::step]
    return {"Tokens": tokens, "Step": step, "Logits": [round(x, 5) for x in values.tolist()]}


def tiny(name: str, config: PretrainedConfig, shard_size: str) -> dict[str, object]:
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        parameter.add_(0.2 * torch.randn_like(parameter))
    model.bfloat16().save_pretrained(name, max_shard_size=shard_size)
    Path(name, "generation_config.json").unlink()
    return logits(AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), [n * n % 40 for n in range(70)], 23)


@torch.no_grad()
def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    chats = [tokenizer.encode(f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n") for prompt in PROMPTS]
    answers = [model.generate(torch.tensor([chat]), max_new_tokens=100, do_sample=False)[0, len(chat):].tolist() for chat in chats]
    reference = {
        "Prompts": PROMPTS,
        "Answers": [tokenizer.decode(answer, skip_special_tokens=True) for answer in answers],
        "Models": {
            MODEL: logits(model, chats[0], 1999),
            "qwen2": tiny("qwen2", Qwen2Config(**TINY), "15KB"),
            "llama3": tiny("llama3", LlamaConfig(**TINY, head_dim=12, rope_parameters=SLOWED, tie_word_embeddings=True), "1MB"),
        },
    }
    Path("reference.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
