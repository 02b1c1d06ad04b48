"""A ProtoX epoch with projection, from features encoded once, against encoding them every time."""

import copy
from collections.abc import Callable

import numpy as np
import torch

import protox_lib as px
from benchmarks.timing import Result, result, seconds
from protox_lib.agents.policy import run_network
from protox_lib.encoders.feeding import encode
from protox_lib.pipeline.presets import RESNET_HEAD
from protox_lib.protox.model import PrototypeHead
from protox_lib.protox.projection import project
from protox_lib.protox.training import head_optimiser, new_head, protox_loss
from protox_lib.runtime.training import batches, take_step

STEPS = 8192  # one turn of the Iso term's schedule
FLOOR = 7


def measure() -> list[Result]:
    """Ours is charged its share of the one encoding. Neither side refits the last layer.

    Refitting would add twenty passes over the data, and flatter ours.
    """
    config, train = RESNET_HEAD, px.load_demos("pong", "train").subset(slice(STEPS))
    encoder = px.load_explainer(
        "pong", method="protox-compact"
    ).model.encoder  # a ResNet, as in the paper
    features, examples = encode(encoder, train)
    states = train.subset(examples.steps).states
    start = new_head(features, examples, len(train.action_names), config, seed=0)

    def epoch(head: PrototypeHead, features_of: Callable[..., torch.Tensor]) -> None:
        optimiser = head_optimiser(head, config)
        order = batches(len(examples), config.batch_size, np.random.default_rng(0))
        for update, batch in enumerate(order):
            loss = protox_loss(head, features_of(batch), examples, batch, config, update)
            take_step(optimiser, loss)
        project(head, features_of(slice(None)), examples.actions)

    times = []
    for _ in range(2):
        ours, peer = copy.deepcopy(start), copy.deepcopy(start)
        encoding = seconds(lambda: encode(encoder, train)) / config.epochs
        times.append(
            (
                encoding + seconds(lambda head=ours: epoch(head, lambda at: features[at])),
                seconds(lambda head=peer: epoch(head, lambda at: run_network(encoder, states[at]))),
            )
        )
    with torch.no_grad():
        same = (ours(features).argmax(dim=1) == peer(features).argmax(dim=1)).float().mean()
    if same < 0.99:  # rounding may move a prototype to a neighbouring frame
        raise AssertionError(f"The two heads agree on only {same:.1%} of the states.")
    name = "ProtoX epoch with projection, against encoding every batch again"
    return [result(name, FLOOR, *map(min, zip(*times, strict=True)))]
