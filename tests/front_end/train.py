"""Trains a small transformer on stand-ins, and prints each loss: python -m tests.front_end.train FRONT_END SCRATCH

`--plant` puts one fault into the run. The line of the model that it concerns is marked with the fault's name.
"""

import argparse
import importlib
import re
import time
from pathlib import Path

import torch
from torch import nn

from tests.front_end import host
from tests.front_end.stand_ins import EagerKernel, EngineKernel

WIDTH, HEADS, TOKENS, WORDS = 32, 2, 16, 50


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))
        self.qkv = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x, mask):
        h = x.float()
        h = (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * self.scale
        q, k, v = (own(h).unflatten(-1, (HEADS, -1)).transpose(1, 2) for own in self.qkv)
        scores = (q @ k.transpose(-1, -2) * 0.25).masked_fill(mask, -torch.inf)
        weights = (scores - scores.amax(-1, keepdim=True).detach()).exp()
        x = x + (weights / weights.sum(-1, keepdim=True) @ v).transpose(1, 2).flatten(2)
        return x + self.down(self.up(h).relu())


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.embedding, self.head = nn.Embedding(WORDS, width), nn.Linear(width, WORDS)
        self.blocks = nn.ModuleList(Block(width) for _ in range(2))

    def forward(self, tokens, targets, mask, shift):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, mask)
        logits = self.head(x).float()
        errors = torch.sqrt(logits * logits + 1) - targets  # stand-in, script, call, late NaN
        return (errors * errors).mean() + torch.log(shift).mean()  # log


def planted(stand_in, fault):
    """Gives a stand-in that has the fault in the forward kernel with the square root."""

    class Planted(stand_in):
        launches = 0

        def compute(self, inputs, outputs, sizes):
            super().compute(inputs, outputs, sizes)
            if "Sqrt" in self.program.facts.ops and "forward" in str(self.script):
                self.launches += 1
                first = host.memory(next(own for own in outputs if own is not None))
                if fault == "stand-in":
                    first[-1] *= 1.01
                elif fault == "late NaN" and self.launches == 13:
                    first[-1] = torch.nan
                elif fault == "input":
                    host.memory(inputs[-1])[3] += 1

        def __call__(self, *arguments):
            if fault == "script" and not self.program and "forward" in str(self.script):
                text = self.script.read_text()
                self.script.write_text(text.replace("ops.Sub(", "ops.Add(") if "ops.Sqrt(" in text else text)
            super().__call__(*arguments)

    return Planted


def swap_two_arguments():
    """Makes the generated code hand that kernel two of its inputs in the wrong order."""
    wrapper = importlib.import_module("torch._inductor.codegen.wrapper").PythonWrapperCodegen
    generate = wrapper.generate

    def swapped(own, is_inference):
        code, *rest = generate(own, is_inference)
        call = r"(?m)^( +autofused_(?!\w*(?:log|expand))\w*sqrt_sub\w*\()(\w+), (\w+)"
        code.value = re.sub(call, lambda found: f"{found[1]}{found[3]}, {found[2]}", code.value)
        return code, *rest

    wrapper.generate = swapped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("front_end", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--plant", choices=["stand-in", "script", "call", "late NaN", "input", "log"])
    parser.add_argument("--eager", action="store_true", help="compute with PyTorch's ops, and print each step's time")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--times", type=int, default=1, help="make it that many times as wide and as long")
    given = parser.parse_args()
    stand_in = EagerKernel if given.eager else EngineKernel
    host.start(
        given.front_end, given.scratch, ["nomatmul"], planted(stand_in, given.plant) if given.plant else stand_in
    )
    if given.plant == "call":
        swap_two_arguments()
    torch.manual_seed(0)
    dtype, length = getattr(torch, given.dtype), TOKENS * given.times
    model = Model(WIDTH * given.times).to(dtype)
    compiled, optimizer = torch.compile(model, dynamic=given.dynamic), torch.optim.SGD(model.parameters(), 0.05)
    for step in range(1, given.steps + 1):
        tokens = torch.randint(WORDS, (4, length + step * given.dynamic))
        targets, shift = nn.functional.one_hot(tokens, WORDS).float(), torch.ones(8)
        mask = torch.ones([tokens.shape[1]] * 2, dtype=torch.bool).triu(1)
        shift[5] -= 2 * (given.plant == "log" and step == 7)
        start = time.perf_counter()
        optimizer.zero_grad()
        (loss := compiled(tokens, targets, mask, shift)).backward()
        optimizer.step()
        print(f"step {step} loss {loss.item().hex()}", *([time.perf_counter() - start] if given.eager else []))


if __name__ == "__main__":
    main()
