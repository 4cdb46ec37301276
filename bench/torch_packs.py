"""torch_packs.py NET DEVICE SIZE...: times a step of so many trials at once, under vmap.

It speaks as torch_worker.py does.
"""

import sys

import torch
import torch_nets
from catalog import LEARNING_RATE, MOMENTUM, NETS, WEIGHT_DECAY
from torch.func import functional_call, stack_module_state, vmap
from torch_worker import Work, await_turn, record, say, time_work, warm_up


def make_pack_step(name: str, device: str, trials: int) -> Work:
    """All trials see one batch and have one rate, which lets the fused optimizer serve them."""
    nets = [torch_nets.build(name).to(device) for _ in range(trials)]
    stacked, _ = stack_module_state(nets)
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    x = torch.rand(NETS[name].batch, *NETS[name].shape, device=device, dtype=dtype)
    labels = torch.randint(10, (len(x),), device=device).repeat(trials)
    optimizer = torch.optim.SGD(
        stacked.values(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True
    )

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        rounded = {key: value.to(dtype) for key, value in stacked.items()}
        logits = vmap(lambda own: functional_call(nets[0], own, (x,)))(rounded)
        (
            trials * torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels)
        ).backward()
        optimizer.step()

    return step


def main(name: str, device: str, *sizes: str) -> None:
    torch.backends.cudnn.benchmark = True
    steps = timed = {size: make_pack_step(name, device, int(size)) for size in sizes}
    if device == "cuda":
        for step in steps.values():
            warm_up(step)
        timed = {size: record(step) for size, step in steps.items()}
    await_turn(device)
    say(**{size: time_work(step, device) * 1e6 for size, step in timed.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
