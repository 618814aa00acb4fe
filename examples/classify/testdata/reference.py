"""Write reference.json, beside this file: timm's logits for the pictures that main_test.go paints. Needs timm and torchvision."""
import json
import pathlib

import numpy as np
import timm
import torch
from PIL import Image


def paint(width: int, height: int) -> Image.Image:
    """Return rings, slanting stripes and a gradient, one to each channel."""
    y, x = np.mgrid[:height, :width]
    rings = ((x - width // 3) ** 2 + (y - height // 2) ** 2) // 40
    stripes = (x + 2 * y) // 24 % 2 * 200
    return Image.fromarray((np.dstack([rings, stripes, 255 * y // height]) % 256).astype(np.uint8))


model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
with torch.inference_mode():
    logits = {name: [round(logit, 5) for logit in model(prepare(paint(*size))[None])[0].tolist()]
              for name, size in {"cropped": (300, 235), "resized": (480, 640)}.items()}
pathlib.Path(__file__).with_name("reference.json").write_text(json.dumps(logits, separators=(",", ":")) + "\n")
