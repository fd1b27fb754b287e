"""Trains the filter on the examples, and writes its weights as C. Needs PyTorch, and is quick only on a GPU.

usage: python training/train.py FOLDER native/image/learnt_weights.h
"""

import sys
from pathlib import Path

import numpy as np
import torch
from network import LEVELS, Filter

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEPS, BATCHES = 2000, 8
# By its number of links, how much of a texel a player probably sees.
SEEN = (0.03, 0.05, 0.15, 0.35, 1.0)
BLOTCH_TEXELS = 10
BLOTCH_COST, BIAS_COST = 0.3, 0.4


def load(path):
    """Undoes `compact` of examples.py."""
    saved = np.load(path)
    example = {
        name: torch.tensor(saved[name] * saved[f"{name}_step"]).float().to(DEVICE).t()
        for name in saved
        if f"{name}_step" in saved
    }
    for name in ("light", "truth", "scale"):
        example[name] = example[name].exp()
    example["half"] *= example["light"]
    example["position"] = example["position"].double().cumsum(0).float()
    example["surroundings"][:, 3] **= 2
    return example


class Texels:
    """Several examples as one."""

    def __init__(self, examples):
        for name in examples[0]:
            setattr(self, name, torch.cat([example[name] for example in examples]))
        self.count = len(examples)
        self.numbers = torch.arange(len(self.light), device=DEVICE)
        own = 4 * self.numbers[:, None] + torch.arange(4, device=DEVICE)
        links, self.others = own + self.links.long(), []
        for _ in range(LEVELS):
            self.others.append((links // 4).T.contiguous())
            onward = links.ravel()[links]
            links = torch.where(onward // 4 == links // 4, own, onward)
        self.example = torch.cat(
            [torch.full_like(each["light"], k).long() for k, each in enumerate(examples)]
        )
        self.weights = (
            self.is_known * torch.tensor(SEEN, device=DEVICE)[(self.others[0] != self.numbers).sum(0)]
        )
        self.weights /= self.total(1, self.example)[self.example]
        cells = (self.position / BLOTCH_TEXELS).floor(), self.normal.round(), self.example[:, None]
        self.cell = torch.cat(cells, 1).long().unique(dim=0, return_inverse=True)[1]
        self.raw_errors = self.errors(self.light)

    def total(self, values, groups):
        return torch.zeros(self.count if groups is self.example else len(groups), device=DEVICE).index_add(
            0, groups, values * self.weights
        )

    def errors(self, light):
        return self.total(((light - self.truth) / self.scale).abs().clamp(max=2), self.example)

    def biases(self, light):
        """Beside the unfiltered light: the solver's own bias is not the filter's to mend."""
        return self.total(light - self.light, self.example) / self.total(self.light, self.example)

    def blotches(self, light):
        by_cell = self.total(light - self.truth, self.cell) / (self.total(self.scale, self.cell) + 1e-30)
        return self.total(by_cell[self.cell].abs(), self.example)

    def loss(self, light):
        losses = (
            self.errors(light) + BLOTCH_COST * self.blotches(light) + BIAS_COST * self.biases(light).abs()
        )
        return (losses / self.raw_errors.sqrt()).mean()


def train(batches):
    torch.manual_seed(0)
    network = Filter().to(DEVICE)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.025, total_steps=STEPS, pct_start=0.1)
    for step in range(STEPS):
        texels = batches[step % len(batches)]
        loss = texels.loss(network(texels))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.05)
        optimiser.step()
        schedule.step()
        if step % 400 == 0:
            print(f"step {step}: {loss.item():.4f}")
    return network


def braced(values):
    return f"{{{', '.join(map(braced, values))}}}" if values.ndim else f"{values:.4f}f"


def as_c(network):
    lines = ["/* Written by training/train.py. */", "#pragma once", ""]
    for name, values in network.named_parameters():
        sizes = "".join(f"[{size}]" for size in values.shape)
        lines.append(
            f"static const float {name.upper().replace('.', '_')}{sizes} = {braced(values.detach().cpu())};"
        )
    return "\n".join([*lines, ""])


def main(folder, header):
    examples = [load(path) for path in sorted(Path(folder).glob("*.npz"))]
    network = train([Texels(examples[k::BATCHES]) for k in range(BATCHES)])
    Path(header).write_text(as_c(network))
    return network


if __name__ == "__main__":
    main(*sys.argv[1:])
