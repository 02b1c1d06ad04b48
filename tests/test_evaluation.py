from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
import torch
from sklearn.neighbors import KNeighborsClassifier
from toy import toy_demos

from protox_lib.baselines.cloning import CloningConfig, fit_resnet_bc
from protox_lib.baselines.controls import Lookup, Majority, NearestNeighbour
from protox_lib.encoders.kinds import untrained_encoder
from protox_lib.evaluation.agreement import fidelity, flip_points, sensitivity, unseen_fidelity
from protox_lib.evaluation.intervals import estimate
from protox_lib.evaluation.scoring import predict, score


def test_fidelity_and_sensitivity_by_hand():
    demos = replace(toy_demos(2, 4), actions=np.array([0, 1, 1, 2, 0, 0, 1, 0]))
    predicted = np.array([0, 1, 0, 2, 0, 0, 1, 1])
    assert flip_points(demos).tolist() == [1, 3, 6, 7]  # not 4, where an episode starts
    assert fidelity(predicted, demos).value == 6 / 8
    assert sensitivity(predicted, demos).value == 2 / 4  # 3 is right, but the step before is not


def test_unseen_fidelity_counts_each_new_state_once():
    demos = toy_demos(1, 30)
    train, val = demos.subset(slice(0, 5)), demos.subset(slice(5, 10))
    test = demos.subset(np.array([2, 7, 20, 20, 20, 25]))
    predicted = np.where(test.times == 25, -1, test.actions)
    found = unseen_fidelity(predicted, test, (train, val))
    assert (found.value, found.n) == (0.5, 2)


def test_intervals_resample_whole_episodes():
    generator = np.random.default_rng(0)
    means = generator.random(30)
    ours = estimate(means.repeat(50), np.arange(30).repeat(50))
    peer = scipy.stats.bootstrap([means], np.mean, method="percentile", random_state=generator)
    assert (ours.low, ours.high) == pytest.approx(tuple(peer.confidence_interval), abs=0.01)
    assert estimate(means, np.zeros(30)).low is None


def test_lookup_remembers_and_otherwise_takes_the_majority():
    demos = toy_demos(1, 30)
    train = replace(
        demos.subset(np.array([4, 4, 4, 9, 15, 16])), actions=np.array([0, 1, 1, 2, 2, 2])
    )
    test = demos.subset(np.array([4, 9, 25]))
    assert predict(Lookup(train), test).tolist() == [1, 2, 2]
    assert predict(Majority(train), test).tolist() == [2, 2, 2]


def test_nearest_neighbour_agrees_with_scikit_learn(toy_splits):
    train, _, test = toy_splits
    encoder = untrained_encoder(train, 4, seed=0)
    known, asked = (encoder(torch.tensor(d.states[:])).detach().numpy() for d in (train, test))
    expected = KNeighborsClassifier(1).fit(known, train.actions).predict(asked)
    np.testing.assert_array_equal(predict(NearestNeighbour(encoder, train), test), expected)


@pytest.mark.parametrize("frozen", [False, True])
def test_resnet_bc_learns_and_moves_its_encoder_only_end_to_end(toy_splits, frozen):
    train, val, test = toy_splits
    encoder = untrained_encoder(train, 4, seed=0)
    before = encoder.stem[0].weight.clone()
    config = CloningConfig(epochs=12, learning_rate=2e-2, batch_size=64, anneal=True)
    model = fit_resnet_bc(encoder, train, val, config, seed=0, frozen=frozen)
    assert torch.equal(encoder.stem[0].weight, before) == frozen
    chosen = model(torch.tensor(test.states[:])).argmax(dim=1).numpy()
    assert np.mean(chosen == test.actions) > (0.5 if frozen else 0.85)


def test_a_metric_with_no_data_is_left_out(toy_splits):
    train, val, _ = toy_splits
    metrics = score(Lookup(train), toy_splits._replace(test=train))
    assert set(metrics) == {"fidelity", "sensitivity"}
    assert metrics["fidelity"].value == 1
