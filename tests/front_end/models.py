"""Small models for the front end to compile. Each gives a function or a module, and then its arguments."""

import torch
import torch.nn.functional as F
from torch import nn

MODELS = {}


def model(make):
    MODELS[make.__name__] = make
    return make


@model
def gated_mlp():
    def forward(x, gate, up, down):
        return x + (F.silu(x @ gate) * (x @ up)) @ down

    return forward, torch.randn(6, 16), torch.randn(16, 24) / 4, torch.randn(16, 24) / 4, torch.randn(24, 16) / 4


@model
def linear_relu():
    return nn.Sequential(nn.Linear(20, 12), nn.ReLU(), nn.Linear(12, 7), nn.Sigmoid()), torch.randn(5, 20)


@model
def rms_norm_bf16():
    def forward(x, weight):
        wide = x.float()
        return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)

    return forward, torch.randn(3, 5, 32).bfloat16(), torch.randn(32).bfloat16()


@model
def residual_norm():
    def forward(x, skip, weight, bias):
        x = x + skip
        centred = x - x.mean(-1, keepdim=True)
        return centred / torch.sqrt((centred * centred).mean(-1, keepdim=True) + 1e-5) * weight + bias, x

    return forward, torch.randn(7, 24), torch.randn(7, 24), torch.randn(24), torch.randn(24)


@model
def masked_softmax():
    def forward(scores, keep):
        scores = torch.where(keep, scores * 0.25, float("-inf"))
        weights = (scores - scores.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    return forward, torch.randn(3, 6, 9), torch.ones(6, 9).tril().bool()


@model
def rotary_half():
    def forward(x, cos, sin):
        low, high = x[..., :8], x[..., 8:]
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

    return forward, torch.randn(3, 5, 16).half(), torch.randn(5, 8).half(), torch.randn(5, 8).half()


@model
def transposed_sum():
    def forward(x, y):
        return (x.transpose(1, 2) * 2 + y).relu().contiguous()

    return forward, torch.randn(3, 10, 6), torch.randn(3, 6, 10)


@model
def adam_step():
    def forward(weight, gradient, mean, square, rate):
        mean.mul_(0.9).add_(gradient, alpha=0.1)
        square.mul_(0.99).add_(gradient * gradient, alpha=0.01)
        weight.sub_(rate * mean / (square.sqrt() + 1e-8))
        return weight, mean, square

    return forward, torch.randn(9, 14), torch.randn(9, 14), torch.randn(9, 14), torch.rand(9, 14), torch.tensor(0.125)


@model
def position_bias():
    def forward(scores, slopes):
        positions = torch.arange(scores.shape[-1], dtype=torch.int32)
        return scores - slopes[:, None, None] * positions.float()

    return forward, torch.randn(4, 5, 11), torch.rand(4)


@model
def embedding_scale():
    def forward(tokens, table, positions):
        return F.embedding(tokens, table) * 3 + positions

    return forward, torch.randint(13, (3, 5)), torch.randn(13, 8), torch.randn(5, 8)


@model
def column_statistics():
    def forward(x):
        return x.abs().sum(0), x.amax(0) - x.amin(0), (x * 2).argmax(1)

    return forward, torch.randn(17, 6)


@model
def quantize():
    def forward(x, scale, offset):
        levels = torch.clamp(torch.floor(x / scale + 0.5), -20, 20).to(torch.int32) + offset
        return levels, levels > 3

    return forward, torch.randn(6, 15) * 9, torch.rand(15) + 0.5, torch.randint(5, (6, 1), dtype=torch.int32)
