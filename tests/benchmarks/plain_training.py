"""The training loop of the two baselines, written as the tutorials write it."""

import argparse

import torch
from torch.utils.data import DataLoader, TensorDataset

from tests.benchmarks import plain_models

RATES, KERNELS = (1e-4, 1e-2), [32, 64, 128]


def arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("windows", help="an .npz file from tests.benchmarks.contest")
    parser.add_argument("--arch", default="wdcnn")
    parser.add_argument("--trials", type=int, default=24)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--per-gpu", type=int, default=0)
    return parser.parse_args()


def accuracies(data, options, learning_rate, kernel):
    """Train, and yield the validation accuracy after each epoch."""
    device = "cuda" if options.per_gpu else "cpu"
    train, validation = (
        TensorDataset(torch.tensor(data[f"x_{part}"]), torch.tensor(data[f"y_{part}"]))
        for part in ("train", "held-out")
    )
    model = plain_models.build(options.arch, 2048, 1, 10, kernel=kernel).to(device)
    optimiser = torch.optim.Adam(model.parameters(), learning_rate)
    loss = torch.nn.CrossEntropyLoss()
    for _ in range(options.epochs):
        model.train()
        for x, y in DataLoader(train, batch_size=64, shuffle=True):
            optimiser.zero_grad()
            loss(model(x.to(device)), y.to(device)).backward()
            optimiser.step()
        model.eval()
        right = 0
        with torch.no_grad():
            for x, y in DataLoader(validation, batch_size=64):
                right += (model(x.to(device)).argmax(1) == y.to(device)).sum().item()
        yield right / len(validation)
