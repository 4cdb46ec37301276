"""Does one job in PyTorch, which run.py starts in a process of its own.

A job that is timed prints a line when it is ready, and waits for one before it starts. So many
can compile at once, and then be timed one at a time. Each result is a line of JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch_nets
from catalog import LEARNING_RATE, MOMENTUM, NETS, WEIGHT_DECAY

Work = Callable[[], object]


def say(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def await_turn(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()
    say(ready=True)
    if not sys.stdin.readline():
        sys.exit("the benchmark has ended")


def time_work(work: Work, device: str) -> float:
    """The median over several rounds, in seconds for each call."""

    def measure(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    rounds, round_seconds = (7, 0.03) if device == "cuda" else (5, 0.2)
    measure(1)
    calls = max(1, round(round_seconds / measure(3 if device == "cuda" else 1)))
    return statistics.median(measure(calls) for _ in range(rounds))


def warm_up(work: Work) -> None:
    """Lets cuDNN and the compiler try their kernels, whose memory does not count."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


def record(work: Work) -> Work:
    """The caller must keep `work` alive, as the graph uses its tensors."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def make_step(name: str, device: str, batch: int, peer: str) -> Work:
    is_bf16 = peer in ("graph", "compile")
    net = torch_nets.build(name).to(device)
    dtype = torch.bfloat16 if is_bf16 else torch.float32
    x = torch.rand(batch, *NETS[name].shape, device=device, dtype=dtype)
    labels = torch.randint(10, (batch,), device=device)
    if peer != "eager" and x.dim() == 4:
        net.to(memory_format=torch.channels_last)
        x = x.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        net.parameters(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True
    )

    def forward() -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=is_bf16, cache_enabled=False):
            return torch.nn.functional.cross_entropy(net(x), labels)

    get_loss = forward
    if peer == "compile":
        get_loss = torch.compile(forward, options={"coordinate_descent_tuning": True})

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        get_loss().backward()
        optimizer.step()

    return step


def make_large_layer(name: str, batch: int) -> Work:
    """The three products of the net's second layer, and nothing else."""
    net = torch_nets.build(name).to("cuda", torch.bfloat16).to(memory_format=torch.channels_last)
    images = torch.rand(batch, *NETS[name].shape, device="cuda", dtype=torch.bfloat16)
    with torch.no_grad():
        x = net[0](images).contiguous(memory_format=torch.channels_last)
        dy = torch.randn_like(net[1](x))
    x.requires_grad_()
    return lambda: torch.autograd.grad(net[1](x), (x, net[1].weight), dy)


def time_step(name: str, device: str, batch: str, peer: str) -> None:
    # On OverFeat's layer, cuDNN's search takes over two minutes, so its heuristics choose.
    torch.backends.cudnn.benchmark = name != "overfeat"
    if device == "cuda":
        torch.set_float32_matmul_precision("high")
    # To choose well for large layers, cuDNN needs the GPU and its memory to itself.
    warms_up_alone = device == "cuda" and (NETS[name].section == "large" or name == "resnet18")
    if warms_up_alone:
        await_turn(device)
    if peer == "layer":
        step = make_large_layer(name, int(batch))
    else:
        step = make_step(name, device, int(batch), peer)
    timed = step
    if device == "cuda":
        warm_up(step)
        if peer != "eager":
            timed = record(step)
    if not warms_up_alone:
        await_turn(device)
    us = time_work(timed, device) * 1e6
    say(us=us, tensor_bytes=torch.cuda.max_memory_allocated() if device == "cuda" else None)
    await_turn(device)


def time_barrier() -> float:
    """The seconds from one kernel to the next that depends on it, in a graph."""
    count = 500
    cell = torch.zeros(1, device="cuda")

    def chain() -> None:
        for _ in range(count):
            cell.add_(1)

    warm_up(chain)
    return time_work(record(chain), "cuda") / count


def cache_bytes(device: str) -> int:
    if device == "cuda":
        return torch.cuda.get_device_properties(0).L2_cache_size
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(size.read_text().strip().removesuffix("K")) << 10 for size in sizes), default=0)


def measure_limits(device: str) -> None:
    side, dtype = (8192, torch.bfloat16) if device == "cuda" else (2048, torch.float32)
    a, b, product = (torch.randn(side, side, device=device, dtype=dtype) for _ in range(3))
    source = torch.ones(1 << 28, device=device)
    copy = torch.empty_like(source)
    await_turn(device)
    say(
        flops_per_second=2 * side**3 / time_work(lambda: torch.mm(a, b, out=product), device),
        bytes_per_second=2 * source.nbytes / time_work(lambda: copy.copy_(source), device),
        barrier_seconds=time_barrier() if device == "cuda" else 0.0,
        cache_bytes=cache_bytes(device),
        torch=torch.__version__,
    )


def describe(folder: str, *names: str) -> None:
    """Writes the nets that STAN gets as ONNX, and counts the work of all."""
    for name in names:
        if NETS[name].section == "unseen":
            torch.onnx.export(
                torch_nets.build(name),
                (torch.zeros(NETS[name].batch, *NETS[name].shape),),
                f"{folder}/{name}.onnx",
                dynamo=False,
                do_constant_folding=False,
                training=torch.onnx.TrainingMode.TRAINING,
            )
        say(net=name, **torch_nets.count_work(name, NETS[name].shape))


if __name__ == "__main__":
    jobs: dict[str, Callable[..., None]] = {
        "step": time_step,
        "limits": measure_limits,
        "describe": describe,
    }
    jobs[sys.argv[1]](*sys.argv[2:])
