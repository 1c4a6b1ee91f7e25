"""Embed the names of vocabulary.yaml with SigLIP's text tower, and write the engine's vocabulary file.

python scripts/make_vocabulary.py
"""

import json
from pathlib import Path

import torch
import yaml
from safetensors.torch import save_file

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.siglip import load_text_tower
from fewvos.engine.vocabulary import FILE, PROMPT

BATCH = 8


def main() -> None:
    groups = yaml.safe_load(Path(__file__).with_name("vocabulary.yaml").read_text(encoding="utf-8"))
    names = [(name, key.replace("*", name).split("/")) for key, listed in groups.items() for name in listed]
    prompts = [PROMPT.format(name) for name, _ in names]
    tower = load_text_tower(Runtime.choose())
    embeddings = torch.cat([tower(prompts[start : start + BATCH]) for start in range(0, len(prompts), BATCH)])

    # Eight bits around each dimension's mean move a cosine by less than the tower's own rounding does.
    mean = embeddings.mean(0)
    step = (embeddings - mean).abs().amax(0) / 127
    codes = ((embeddings - mean) / step).round().to(torch.int8)
    save_file({"codes": codes, "step": step, "mean": mean}, FILE, {"names": json.dumps(names)})
    print(f"{FILE}: {len(names)} names")


if __name__ == "__main__":
    main()
