"""A one-block transformer that weighs what followed each context in the training text. It is larger on a GPU."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = 2  # tune: 1..6
LAYERS = 1  # tune: 1..4
BATCH = 16  # tune: 2..64 log
RATE = 0.006  # tune: 0.0005..0.02 log
HEAD_WIDTH = 32

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
SCALE = 1 if DEVICE == "cpu" else 2  # of the width and the depth

ORDERS = (2, 3, 4, 5, 6, 8, 11)  # lengths of the contexts that are counted
KEPT = 6  # successors of each
SLOTS, PRIME = 3_500_017, 4_398_046_511_093
GRAMS = 100_003  # rows of the hashed embeddings
MOST_BYTES = 8_000_000  # the table has no room for the contexts of more


def hashes(before: Any) -> list[Any]:
    """For each order, a number for the context that ends at each byte. `before(n)` is the text, moved on by n."""
    found, value = [], 1
    for back in range(max(ORDERS)):
        byte = before(back)
        value = (value * 1_000_003 + byte + 22 * (byte == 10)) % PRIME  # a line break counts as a space
        if back + 1 in ORDERS:
            found.append(value)
    return found


def counted(text: Any, following: Any) -> Tensor:
    """A hash table of contexts. A row is a check, a total, the commonest successors, and their counts."""
    table, padded = np.zeros((SLOTS, 2 + 2 * KEPT), np.uint8), np.pad(text, (max(ORDERS), 0)).astype(np.int64)
    for contexts in reversed(hashes(lambda back: padded[max(ORDERS) - back :][: len(text)])):
        pairs, counts = np.unique(contexts << 8 | following, return_counts=True)
        is_first = np.diff(pairs >> 8, prepend=-1) != 0
        firsts, group = np.flatnonzero(is_first), is_first.cumsum() - 1
        ranked = np.sort(group << 32 | (0xFFFFFF - counts) << 8 | pairs & 255)
        totals, sizes, contexts = (
            np.add.reduceat(counts, firsts),
            np.diff(firsts, append=len(pairs)),
            pairs[firsts] >> 8,
        )
        rows = np.zeros((len(firsts), table.shape[1]), np.uint8)
        rows[:, 0], rows[:, 1] = contexts % 251, np.minimum(totals, 255)
        for rank in range(KEPT):
            has = np.flatnonzero(sizes > rank)
            entries = ranked[firsts[has] + rank]
            rows[has, 2 + rank] = entries & 255
            rows[has, 2 + KEPT + rank] = (0xFFFFFF - (entries >> 8 & 0xFFFFFF)) * 255 // np.maximum(totals[has], 255)
        table[contexts % SLOTS] = rows
    return torch.from_numpy(table)


def looked_up(table: Tensor, text: Tensor, labels: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """Each context's total, successors and counts. In training, a label is taken out of the counts that it is in."""
    padded, length = functional.pad(text.long(), (max(ORDERS), 0)), text.shape[1]
    contexts = torch.stack(hashes(lambda back: padded[:, max(ORDERS) - back :][:, :length]), 2)
    rows = functional.embedding(contexts % SLOTS, table).long()
    found = (rows[..., :1] == (contexts % 251)[..., None]).float()
    totals, successors, counts = rows[..., 1:2].float(), rows[..., 2 : 2 + KEPT], rows[..., 2 + KEPT :].float()
    if labels is not None:
        exact = (totals < 255).float()
        totals, counts = (totals - exact).relu(), (counts - exact * (successors == labels[..., None, None])).relu()
    return totals * found, successors, counts * found


def rotated(x: Tensor) -> Tensor:
    speeds = 1000 ** -torch.linspace(0, 1, HEAD_WIDTH // 2, device=x.device)
    angles = torch.arange(x.shape[2], device=x.device)[:, None] * speeds
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()], -1)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.taps = nn.Parameter(torch.tensor([1.0, 0.3, 0.1])[:, None].repeat(1, width))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        h = functional.pad(self.norm(x), (0, 0, 2, 0))
        h = self.taps[0] * h[:, 2:] + self.taps[1] * h[:, 1:-1] + self.taps[2] * h[:, :-2]
        q, k, v = self.qkv(h).view(batch, length, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(rotated(q), rotated(k), v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(x)


class Network(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("table", table)
        width = SCALE * HEADS * HEAD_WIDTH
        self.byte = nn.Embedding(256, width)
        self.grams = nn.Embedding(GRAMS, 32, sparse=True)
        self.widen = nn.Linear(32, width, bias=False)
        nn.init.zeros_(self.grams.weight)
        self.guesses, self.evidence = nn.Linear(256, width), nn.Linear(2 * len(ORDERS), width)
        self.column = nn.Embedding(257, width)
        nn.init.zeros_(self.column.weight)
        self.copy = nn.Linear(width, 1)
        self.trust = nn.Linear(width, 3 * len(ORDERS))
        nn.init.zeros_(self.trust.weight)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(SCALE * LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256))

    def forward(self, text: Tensor, labels: Tensor | None = None) -> Tensor:
        totals, successors, counts = looked_up(self.table, text, labels)
        shares, successors = counts / (totals + 1), successors.flatten(2)
        guesses = torch.zeros(*text.shape, 256, device=text.device).scatter_add(2, successors, shares.flatten(2))
        evidence = torch.cat([(totals[..., 0] + 1).log() / 2, 2 * shares.amax(3)], 2)
        # The column since the last line break; from 128 on, the window has none.
        place = torch.arange(text.shape[1], device=text.device)
        breaks = ((text == 10) * (place + 1.0))[:, None] * (place[:, None] >= place)
        start = breaks.amax(2).long()
        column = (place + 1 - start).clamp(max=127) + 128 * (start == 0)
        known = self.guesses(guesses) + self.evidence(evidence) + 8 * self.column(column)
        ids, value, grams = functional.pad(text.long(), (5, 0)), 1, []
        for back in range(6):
            value = (value * 1_000_003 + ids[:, 5 - back :][:, : text.shape[1]]) % 2_147_483_647
            if back + 1 in (2, 3, 4, 6):
                grams.append(value % GRAMS)
        x = self.head[0](
            self.blocks(known + self.byte(text.long()) + self.widen(self.grams(torch.stack(grams)).sum(0)))
        )
        trust = self.trust(x).view(*text.shape, len(ORDERS), 3)
        votes = (
            trust[..., :1] * counts.clamp(max=1)
            + trust[..., 1:2] * (20 * shares + 1).log() / 2
            + (1 + trust[..., 2:]) * shares
        )
        logits = self.head[1](x).scatter_add(2, successors, votes.flatten(2))
        # Earlier places in the window that end in the same four bytes vote for what followed them.
        same = (grams[2][:, :, None] == grams[2][:, None, :-1]) & (place[:, None] > place[:-1])
        copies = same / same.sum(2, keepdim=True).clamp(min=1) * self.copy(x)
        return logits.scatter_add(2, text.long()[:, None, 1:].expand(-1, text.shape[1], -1), copies)


def orthogonal(x: Tensor) -> Tensor:
    """Nearly the closest matrix whose singular values are all 1, by Newton-Schulz steps."""
    if x.shape[0] > x.shape[1]:
        return orthogonal(x.T).T
    x = x / (x.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def train(data: dict[str, Any], seed: int, time_limit: float) -> Iterator[tuple[nn.Module, Tensor]]:
    began = time.monotonic()
    window = data["inputs"]["text"].shape[1]
    text, following = data["inputs"]["text"].reshape(-1)[:MOST_BYTES], data["labels"]["next"].reshape(-1)[:MOST_BYTES]
    network = Network(counted(text, following)).to(DEVICE)
    print(f"device: {DEVICE}, {torch.get_num_threads()} CPU threads; {len(text):,} bytes in windows of {window}")
    optimiser = torch.optim.AdamW(
        [p for p in network.parameters() if p is not network.grams.weight],
        RATE,
        betas=(0.9, 0.99),
        weight_decay=0.1,
        fused=True,
    )
    squares = torch.full((GRAMS, 1), 1e-12, device=DEVICE)
    matrices = {p: torch.zeros_like(p) for p in network.blocks.parameters() if p.ndim == 2 and min(p.shape) > 8}
    rng = np.random.default_rng(seed)
    while (done := (time.monotonic() - began) / time_limit) < 1:
        optimiser.param_groups[0]["lr"] = RATE / SCALE * min(done / 0.05, 1, 2 * (1 - done))
        parts = 2 if done < 0.6 else 1
        places = rng.integers(len(text) - window, size=(parts * BATCH * SCALE**2, 1)) + np.arange(window // parts)
        inputs, labels = (torch.tensor(values[places], device=DEVICE) for values in (text, following))
        loss = functional.cross_entropy(network(inputs, labels).flatten(0, 1), labels.flatten().long())
        optimiser.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weight, momentum in matrices.items():
                step = orthogonal(weight.grad.lerp_(momentum.lerp_(weight.grad, 0.1), 0.9))
                weight.add_(step, alpha=-0.02 * min(1, 2 * (1 - done)) * max(1, len(weight) / weight.shape[1]) ** 0.5)
                weight.grad = None
        optimiser.step()
        with torch.no_grad():
            table = network.grams.weight
            rows, values, table.grad = table.grad._indices()[0], table.grad._values(), None
            squares.index_add_(0, rows, values.square().mean(1, keepdim=True))
            table.index_add_(0, rows, values * squares[rows].rsqrt(), alpha=-0.5 * min(1, 2 * (1 - done)))
        yield network, loss
