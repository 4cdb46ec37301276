"""The nets of examples/seq2seq.mlir and examples/phonemes, and a Transformer, in PyTorch.

It speaks as torch_worker.py does. Tokens are numbered as in docs/sequences.md.
"""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from catalog import LEARNING_RATE, MOMENTUM, WEIGHT_DECAY
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch_worker import await_turn, record, say, time_work, warm_up

PADDING, START, END, UNKNOWN = range(4)
BATCH = 128
State = tuple[Tensor, Tensor]


class Translator(nn.Module):
    def __init__(self, tokens: int, width: int, directions: int, dropout: float) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(tokens, width), nn.Embedding(tokens, width)
        self.encoder = nn.LSTM(
            width, 256 // directions, batch_first=True, bidirectional=directions == 2
        )
        self.decoder = nn.LSTM(width, 256, batch_first=True)
        self.head = nn.Sequential(
            nn.Linear(512, 256), nn.Tanh(), nn.Dropout(dropout), nn.Linear(256, tokens)
        )

    def encode(self, source: Tensor) -> tuple[Tensor, State]:
        lengths = (source != PADDING).sum(1).cpu()
        vectors = pack_padded_sequence(self.source(source), lengths, True, enforce_sorted=False)
        memory, state = self.encoder(vectors)
        hidden, cell = (torch.cat(tuple(part), 1)[None] for part in state)
        return pad_packed_sequence(memory, True, total_length=source.shape[1])[0], (hidden, cell)

    def decode(
        self, shown: Tensor, state: State, memory: Tensor, source: Tensor | None
    ) -> tuple[Tensor, State]:
        steps, state = self.decoder(self.target(shown), state)
        scores = steps @ memory.mT
        if source is not None:
            scores = scores.masked_fill(source[:, None] == PADDING, -math.inf)
        return self.head(torch.cat([steps, scores.softmax(-1) @ memory], -1)), state


class Encoder(nn.Module):
    """A classifier of PyTorch's own layers, with their default dropout and a padding mask."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.out = nn.Embedding(64, 64), nn.Linear(64, 64)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(64, 4, 128, batch_first=True) for _ in range(2)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        steps = self.embed(tokens)
        for layer in self.layers:
            steps = layer(steps, src_key_padding_mask=tokens == PADDING)
        return self.out(steps.mean(1))


def time_step(device: str, net: nn.Module, get_loss: Callable[[], Tensor]) -> None:
    optimizer = torch.optim.SGD(
        net.parameters(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True
    )

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda", cache_enabled=False):
            loss = get_loss()
        loss.backward()
        optimizer.step()

    if device == "cuda":
        warm_up(step)
    timed = record(step) if device == "cuda" else step
    await_turn(device)
    say(us=time_work(timed, device) * 1e6)


def time_translator(device: str, length: str) -> None:
    """Every sequence is as long as the rest, so nothing is packed or masked."""
    net = Translator(64, 256, 1, 0).to(device)
    source, target = torch.randint(64, (2, BATCH, int(length)), device=device)

    def get_loss() -> Tensor:
        memory, state = net.encoder(net.source(source))
        logits, _ = net.decode(target, state, memory, None)
        return cross_entropy(logits.flatten(0, 1), target.flatten())

    time_step(device, net, get_loss)


def time_encoder(device: str, length: str, export: str) -> None:
    net, tokens = Encoder(), torch.randint(64, (BATCH, int(length)))
    torch.onnx.export(net, (tokens,), export, optimize=False, verbose=False)
    net, tokens = net.to(device), tokens.to(device)
    time_step(device, net, lambda: cross_entropy(net(tokens), tokens[:, 0]))


class Phonemes:
    """With the recipe of examples/phonemes/model.mlir."""

    def __init__(self, device: str, words: Path) -> None:
        self.device = device
        self.pairs = [line.split("\t") for line in (words / "train.tsv").read_text().splitlines()]
        letters = sorted({letter for word, _ in self.pairs for letter in word})
        self.letters = {letter: number for number, letter in enumerate(letters, UNKNOWN + 1)}
        self.phonemes = ["?"] * (UNKNOWN + 1) + sorted(
            {p for _, said in self.pairs for p in said.split()}
        )
        self.net = Translator(48, 64, 2, 0.2).to(device)

    def stack(self, rows: list[list[int]]) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], True).to(self.device)

    def spell(self, words: list[str]) -> Tensor:
        return self.stack([[self.letters.get(c, UNKNOWN) for c in word] for word in words])

    def train(self, epochs: int) -> None:
        numbers = {name: number for number, name in enumerate(self.phonemes)}
        sources = self.spell([word for word, _ in self.pairs])
        targets = self.stack(
            [[START, *map(numbers.__getitem__, said.split()), END] for _, said in self.pairs]
        )
        lengths = torch.stack([(rows != PADDING).sum(1).cpu() for rows in (sources, targets)], 1)
        keys = lengths[:, 0] * 100 + lengths[:, 1]
        total = epochs * math.ceil(len(keys) / BATCH)
        optimizer = torch.optim.Adam(self.net.parameters(), 4e-3, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer,
            lambda step: (
                min(1, (step + 1) / (0.02 * total)) * (1 + math.cos(math.pi * step / total)) / 2
            ),
        )
        for _ in range(epochs):
            runs = torch.randperm(len(keys)).split(32 * BATCH)
            batches = torch.cat([run[keys[run].argsort()] for run in runs]).split(BATCH)
            for index in torch.randperm(len(batches)):
                ids = batches[index]
                most = lengths[ids].amax(0)
                source, target = sources[ids, : most[0]], targets[ids, : most[1]]
                memory, state = self.net.encode(source)
                logits, _ = self.net.decode(target[:, :-1], state, memory, source)
                optimizer.zero_grad()
                cross_entropy(logits.mT, target[:, 1:], ignore_index=PADDING).backward()
                nn.utils.clip_grad_norm_(self.net.parameters(), 1)
                optimizer.step()
                schedule.step()
        self.net.eval()

    @torch.inference_mode()
    def pronounce(self, words: list[str]) -> list[str]:
        """Greedily."""
        rows = []
        for first in range(0, len(words), BATCH):
            source = self.spell(words[first : first + BATCH])
            memory, state = self.net.encode(source)
            tokens = torch.full((len(source), 1), START, device=self.device)
            while tokens.shape[1] <= 21 and not (tokens == END).any(1).all():
                logits, state = self.net.decode(tokens[:, -1:], state, memory, source)
                tokens = torch.cat([tokens, logits[..., END:].argmax(-1) + END], 1)
            rows += [[*row, END] for row in tokens[:, 1:].tolist()]
        return [" ".join(self.phonemes[token] for token in row[: row.index(END)]) for row in rows]


def learn_phonemes(device: str, folder: str, epochs: str, *inputs: str) -> None:
    """Writes what it makes of each input to INPUT.torch, as stan predict would."""
    torch.manual_seed(0)
    model = Phonemes(device, Path(folder))
    await_turn(device)
    start = time.monotonic()
    model.train(int(epochs))
    seconds = {"train": time.monotonic() - start}
    for path in map(Path, inputs):
        start = time.monotonic()
        words = [line.partition("\t")[0] for line in path.read_text().splitlines()]
        lines = map("{}\t{}\n".format, words, model.pronounce(words))
        path.with_suffix(".torch").write_text("".join(lines))
        seconds[path.stem] = time.monotonic() - start
    say(**seconds)


if __name__ == "__main__":
    jobs: dict[str, Callable[..., None]] = {
        "translator": time_translator,
        "encoder": time_encoder,
        "phonemes": learn_phonemes,
    }
    jobs[sys.argv[1]](*sys.argv[2:])
