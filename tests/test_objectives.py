"""The self-supervised tasks: what they draw, and that they train an encoder."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from toy import toy_demos

import protox_lib as px
from protox_lib.demos.demonstrations import Demonstrations, times_in_episode
from protox_lib.demos.view import StateView
from protox_lib.encoders.augmentation import recolour
from protox_lib.encoders.conv import ConvEncoder, ConvVAE
from protox_lib.encoders.loop import Schedule, train_objective
from protox_lib.encoders.objectives import MultiHead, Reconstruction, window_starts
from protox_lib.encoders.pretraining import OBJECTIVES, pretrain
from protox_lib.encoders.tasks import InverseModel, TemporalDistance, TupleVerification, multi_head
from protox_lib.pipeline.presets import PAPER, get_preset
from protox_lib.runtime.checkpoints import Checkpoint


def walker(lengths=(12, 3, 25, 10, 30), seed=0):
    """A bar that steps down on action 1, which is rare, and stays put on action 0."""
    ids = np.repeat(np.arange(len(lengths)), lengths)
    actions = (np.random.default_rng(seed).random(len(ids)) < 0.2).astype(int)
    frames, times = np.zeros((len(ids), 3, 16, 16), np.uint8), times_in_episode(ids)
    for step, time in enumerate(times):
        frames[step, :, min(actions[step - time : step].sum(), 15)] = 255
    view = StateView(size=16, colour=True, depth=1)
    return Demonstrations(frames, np.arange(len(ids))[:, None], actions, ids, times, "ab", view)


def encoder(seed=0):
    torch.manual_seed(seed)
    return ConvEncoder((3, 16, 16), 4)


def drawn(task, demos, **options):
    return task(encoder(), demos, **options).sample(8000, np.random.default_rng(0))


def test_windows_match_a_literal_search_even_with_steps_missing():
    demos = walker().subset(np.delete(np.arange(80), [20, 60]))
    pairs = list(zip(demos.episode_ids.tolist(), demos.times.tolist(), strict=True))
    for length in 1, 2, 10:
        literal = [
            at
            for at, (episode, time) in enumerate(pairs)
            if pairs[at : at + length] == [(episode, time + k) for k in range(length)]
        ]
        assert window_starts(demos, length).tolist() == literal
    with pytest.raises(px.ProtoxError, match="No episode has 10 consecutive"):
        TemporalDistance(encoder(), walker((9, 9)))


@pytest.mark.parametrize("task", [InverseModel, TupleVerification, TemporalDistance])
def test_no_sample_crosses_episodes(task):
    demos = walker()
    ids = demos.episode_ids[drawn(task, demos).steps]
    assert (ids == ids[0]).all() and len(set(ids[0])) >= 4


def test_the_inverse_model_asks_for_the_action_between_its_frames():
    demos = walker()
    for balanced, share in (False, demos.actions.mean()), (True, 0.5):
        (before, after), labels = drawn(InverseModel, demos, balanced=balanced)
        moved = (demos.states[before] != demos.states[after]).any(axis=(1, 2, 3))
        assert (after == before + 1).all() and (moved == labels).all()
        assert labels.mean() == pytest.approx(share, abs=0.03)


def test_tuples_come_two_to_one_to_one():
    (first, middle, last), labels = drawn(TupleVerification, walker())
    assert (last - first == 4).all() and (labels == ((first < middle) & (middle < last))).all()
    offsets, counts = np.unique(middle - first, return_counts=True)
    assert offsets.tolist() == [-2, 2, 6]
    assert counts / counts.sum() == pytest.approx([0.25, 0.5, 0.25], abs=0.02)


def test_distances_fall_in_the_papers_five_intervals():
    (first, second), labels = drawn(TemporalDistance, walker())
    found = [sorted(set((second - first)[labels == label])) for label in range(5)]
    assert found == [[0], [1], [2], [3, 4], [5, 6, 7, 8, 9]]
    assert np.bincount(labels) / len(labels) == pytest.approx(0.2, abs=0.02)


def test_a_classifier_sees_each_samples_own_frames_side_by_side():
    demos = walker()
    task = TupleVerification(encoder(), demos)
    steps, labels = task.sample(6, np.random.default_rng(1))
    each = [task.encoder(torch.tensor(demos.states[row])) for row in steps]
    literal = torch.nn.functional.cross_entropy(task.head(torch.cat(each, 1)), torch.tensor(labels))
    loss, _ = task(lambda at: torch.tensor(demos.states[at]), 6, np.random.default_rng(1))
    torch.testing.assert_close(loss, literal)


def test_the_inverse_model_learns_its_task():
    log = Checkpoint()
    task = InverseModel(encoder(), walker(), balanced=True)
    train_objective(task, Schedule(3, 100, 32, 5e-3), seed=0, checkpoint=log)
    assert log.history[-1]["accuracy"] > 0.9


def test_the_papers_network_has_its_layers_and_takes_a_step():
    config = PAPER.probing
    network = ConvEncoder((3, config.size, config.size), config.width)
    shapes = [tuple(p.shape) for p in network.parameters() if p.ndim > 1]
    assert shapes == [
        *((32, 3, 4, 4), (64, 32, 4, 4), (128, 64, 4, 4), (256, 128, 4, 4)),
        *((512, 256 * 8 * 8), (32, 512)),
    ]
    frames = torch.randint(256, (2, 3, 128, 128), dtype=torch.uint8)
    torch.testing.assert_close(network.normalise(frames), frames / 127.5 - 1)
    mean, error, kl = ConvVAE(network)(frames)
    (error + kl).backward()
    torch.testing.assert_close(mean, network(frames))
    assert network.convolutions[0].weight.grad.any()


@pytest.mark.parametrize(
    "make",
    [
        multi_head,
        lambda network, demos: Reconstruction(ConvVAE(network), demos),
        lambda network, demos: TemporalDistance(network, demos),
    ],
)
def test_any_objective_resumes_to_the_same_weights(make, tmp_path):
    schedule, ends = Schedule(2, 3, 4, anneal=False), []
    for stops, path in ((2,), None), ((1, 2), tmp_path / "checkpoint"):
        for epochs in stops:
            task, log = make(encoder(), walker()), Checkpoint(path)
            shorter = replace(schedule, epochs=epochs)
            train_objective(task, shorter, seed=0, augment=recolour, checkpoint=log)
        ends.append(task.encoder.state_dict())
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    assert not torch.equal(ends[0]["to_hidden.weight"], encoder().to_hidden.weight)


def test_heads_must_share_their_encoder():
    heads = {name: InverseModel(encoder(), walker()) for name in "ab"}
    with pytest.raises(px.ProtoxError, match="different encoders"):
        MultiHead(heads)


def test_recolouring_maps_colours_and_moves_nothing():
    torch.manual_seed(0)
    frames = torch.tensor(walker().states[:1]).repeat(400, 1, 1, 1)
    changed = recolour(frames)
    assert changed.min() >= 0 and changed.max() <= 255
    for rows in slice(1), slice(1, None):  # the bar and the background each keep one colour
        assert changed[:, :, rows].flatten(2).std(dim=2).max() < 1e-2
    assert (changed == frames).flatten(1).all(dim=1).float().mean() == pytest.approx(0.25, abs=0.06)
    darker = changed[:, :, 0].mean(dim=(1, 2)) < changed[:, :, 1].mean(dim=(1, 2))
    assert 0.25 < darker.float().mean() < 0.5


def test_each_objective_gives_protox_a_different_encoder():
    demos, features = toy_demos(3, 40), []
    for objective in OBJECTIVES:
        changes = {"pretrain.objective": objective, "pretrain.width": 2, "pretrain.epochs": 1}
        model = pretrain(demos, get_preset("quick", changes).pretrain, seed=0)
        features.append(model.encoder(torch.tensor(demos.states[:2])).detach().numpy().tobytes())
    assert len(set(features)) == len(OBJECTIVES)
    with pytest.raises(px.ProtoxError, match="no objective 'tcd'.*tdc"):
        get_preset("quick", {"pretrain.objective": "tcd"})
