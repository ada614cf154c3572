"""A small GPT with rotary positions, trained with AdamW. It is larger on a GPU."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = 2  # tune: 1..6
LAYERS = 2  # tune: 1..4
BATCH = 8  # tune: 2..64 log
RATE = 0.006  # tune: 0.0005..0.02 log
HEAD_WIDTH = 32

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
SCALE = 1 if DEVICE == "cpu" else 2  # of the width and the depth


def rotated(x: Tensor) -> Tensor:
    speeds = 1000 ** -torch.linspace(0, 1, HEAD_WIDTH // 2, device=x.device)
    angles = torch.arange(x.shape[2], device=x.device)[:, None] * speeds
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()], -1)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = self.qkv(self.norm(x)).view(batch, length, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(rotated(q), rotated(k), v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(x)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = SCALE * HEADS * HEAD_WIDTH
        self.byte = nn.Embedding(256, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(SCALE * LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256))

    def forward(self, text: Tensor) -> Tensor:
        return self.head(self.blocks(self.byte(text.long())))


def train(data: dict[str, Any], seed: int, time_limit: float) -> Iterator[tuple[nn.Module, Tensor]]:
    began = time.monotonic()
    window = data["inputs"]["text"].shape[1]
    text, following = data["inputs"]["text"].reshape(-1), data["labels"]["next"].reshape(-1)
    network = Network().to(DEVICE)
    print(f"device: {DEVICE}, {torch.get_num_threads()} CPU threads; {len(text):,} bytes in windows of {window}")
    optimiser = torch.optim.AdamW(network.parameters(), RATE, betas=(0.9, 0.99), weight_decay=0.1)
    rng = np.random.default_rng(seed)
    while (done := (time.monotonic() - began) / time_limit) < 1:
        optimiser.param_groups[0]["lr"] = RATE / SCALE * min(done / 0.05, 1, 2 * (1 - done))
        places = rng.integers(len(text) - window, size=(BATCH * SCALE**2, 1)) + np.arange(window)
        inputs, labels = (torch.tensor(values[places], device=DEVICE) for values in (text, following))
        loss = functional.cross_entropy(network(inputs).flatten(0, 1), labels.flatten().long())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        yield network, loss
