"""The filter of native/image/denoise.c and learnt_flows.c in PyTorch, so that it can be trained."""

import torch
from torch import nn

LEVELS, INPUTS, HIDDEN, OUTPUTS = 5, 20, 16, 4
OPPOSITE = [1, 0, 3, 2]
TINY = 1e-18
QUIET = 1e-7
MOST_DEVIATIONS = 20


def soft(a, b=1.0):
    """a / b, squeezed into -1 to 1."""
    return a * torch.rsqrt(a * a + b * b + TINY**2)


def share(a, b):
    """-1 to 1, and 0 where the two are equal."""
    return (a - b) / (a + b + TINY)


def dot(a, b):
    return (a * b).sum(-1)


def around(values, others):
    return 0.2 * (values + values[others].sum(0))


def compare(texels, light, half, seen, others, step):
    """For each way of each texel: the inputs, three guesses at the light's change, and two scales of it."""
    is_linked = (others != texels.numbers).float()
    light = light.clamp(min=0)
    guide = around(light, others) + TINY
    noise = around(around((half / guide).square().clamp(max=1), others), others)
    variance = noise * guide.square()
    deviation = (variance + variance[others]).sqrt() + TINY
    mean = 0.5 * (light + light[others]) + TINY
    relative = deviation / mean
    other = seen[others]
    both = 0.5 * (seen + other)
    bend = texels.normal[others] - texels.normal
    move = (texels.position[others] - texels.position) / texels.width[:, None]
    way = move / (move.norm(dim=2, keepdim=True) + 1e-6)
    guesses = [soft(dot(both[..., 0:3], bend)), soft(dot(both[..., 4:7], move)), other[..., 7] - seen[:, 7]]
    difference = soft(light[others] - light, 3 * deviation)
    links = 2 * is_linked.mean(0) - 1
    inputs = [
        soft(guide[others] - guide, deviation),
        difference,
        difference[OPPOSITE],
        2 * is_linked[OPPOSITE] - 1,
        share(light[others], light),
        share(relative, 0.1),
        share(noise[others], noise),
        share((2 * both[..., 3]).sqrt(), 0.1),
        share(other[..., 3], seen[:, 3]),
        share(bend.norm(dim=2), 0.2),
        soft(guesses[0], relative),
        soft(guesses[1], relative),
        soft(guesses[2], 0.125),
        share(both[..., 7] * step, 0.3),
        soft(dot(seen[:, 8:11], way), 0.15),
        soft(dot(other[..., 8:11], way), 0.15),
        soft(other[..., 11] - seen[:, 11], 0.15),
        share(both[..., 11], 0.2),
        links.expand(4, -1),
        links[others],
    ]
    return torch.stack(inputs, 2), torch.stack(guesses, 2), mean, deviation, is_linked * (noise > QUIET)


class Filter(nn.Module):
    def __init__(self):
        super().__init__()
        self.level_biases = nn.Parameter(torch.zeros(LEVELS, HIDDEN))
        self.first = nn.Linear(INPUTS, HIDDEN, bias=False)
        self.context = nn.Linear(HIDDEN, HIDDEN)
        self.second = nn.Linear(HIDDEN, HIDDEN, bias=False)
        self.last = nn.Linear(HIDDEN, OUTPUTS)
        self.last.weight.data *= 0.1
        self.last.bias.data = torch.tensor([0.5, 0, 0, 0])

    def forward(self, texels):
        """The filtered brightness."""
        light, half, seen = texels.light, texels.half, texels.surroundings
        for level in range(LEVELS):
            others = texels.others[level]
            with torch.no_grad():
                inputs, guesses, mean, deviation, is_open = compare(
                    texels, light, half, seen, others, 2**level
                )
            hidden = (self.first(inputs) + self.level_biases[level]).relu()
            context = self.context((hidden * is_open[..., None]).mean(0))
            outputs = self.last((self.second(hidden) + context).relu())
            change = soft(dot(outputs[..., 1:], guesses))
            surprise = ((light[others] - light - change * mean) / (MOST_DEVIATIONS * deviation)).detach()
            flows = 0.125 * (1 + soft(outputs[..., 0])).square() * is_open / (1 + surprise.square())
            for ways in (slice(0, 2), slice(2, 4)):
                flow, pair = flows[ways], others[ways]
                kept, taken = 1 - (flow * (1 + change[ways] / 2)).sum(0), flow * (1 - change[ways] / 2)
                light = kept * light + (taken * light[pair]).sum(0)
                with torch.no_grad():
                    half = kept * half + (taken * half[pair]).sum(0)
                    variance = seen[:, 3] * (1 - flow.sum(0)).square() + (flow.square() * seen[pair, 3]).sum(
                        0
                    )
                    seen = seen + (flow[..., None] * (seen[pair] - seen)).sum(0)
                    seen[:, 3] = variance
        return light
