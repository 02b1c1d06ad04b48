from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from protox_lib import ProtoxError
from protox_lib.agents.catcher import CATCH_VIEW, catch_demos
from protox_lib.agents.play import play_returns
from protox_lib.agents.policy import NetworkPolicy
from protox_lib.baselines.gaifo.networks import Discriminator, load_gaifo, save_gaifo
from protox_lib.baselines.gaifo.playground import Playground
from protox_lib.baselines.gaifo.training import (
    discriminator_loss,
    fit_gaifo,
    imitation_reward,
    pair_starts,
)
from protox_lib.demos.recording import Protocol
from protox_lib.demos.splits import split
from protox_lib.demos.view import StateView
from protox_lib.encoders.resnet18 import ResNetEncoder
from protox_lib.evaluation.scoring import predict
from protox_lib.games.catch import Catch
from protox_lib.pipeline.presets import CATCH_GAIFO
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.training import BestSoFar

SMALL_CATCH = partial(Catch, 4)
TINY = replace(
    CATCH_GAIFO,
    rounds=3,
    rollouts_per_round=1,
    environments=2,
    rollout_steps=22,  # not a whole number of episodes
    batch_size=44,
    width=4,
    validation_steps=50,
)


@pytest.fixture(scope="module")
def splits():
    return split(catch_demos(60, seed=0, cells=4))


def fit(splits, config=TINY, **options):
    return fit_gaifo(SMALL_CATCH, splits.train, splits.val, config, seed=0, **options)


def same_weights(one, other):
    return all(map(torch.equal, one.state_dict().values(), other.state_dict().values()))


def test_gaifo_learns_to_catch_from_states_alone(splits):
    config = replace(CATCH_GAIFO, rounds=4, rollouts_per_round=5, rollout_steps=16, batch_size=64)
    unlabelled = replace(splits.train, actions=np.full(len(splits.train), -1))
    policy = NetworkPolicy(fit(splits._replace(train=unlabelled), config), CATCH_VIEW)
    majority = np.bincount(splits.test.actions).max() / len(splits.test)
    assert np.mean(predict(policy, splits.test) == splits.test.actions) > majority
    # Of five balls in four columns, a paddle that ignores them catches 1.25.
    assert play_returns(SMALL_CATCH, policy, Protocol("paper"), episodes=20, seed=99).mean() > 3


def test_the_learner_is_told_no_score():
    env = Playground(SMALL_CATCH(), CATCH_VIEW, seed=0, random_share=0, max_steps=100)
    rewards, over = [], False
    while not over:
        paddle, ball, _ = env.game.ram().tolist()
        _, reward, over, _, info = env.step(0 if ball == paddle else 1 if ball < paddle else 2)
        rewards.append((reward, info))
    assert env.finished == [5] and rewards == [(0, {})] * 15


def test_a_killed_run_resumes_exactly(splits, tmp_path):
    class Killed(Checkpoint):
        def log(self, **values):
            if self.history:
                raise KeyboardInterrupt
            super().log(**values)

    whole, resumed = Checkpoint(), Checkpoint(tmp_path / "checkpoint")
    with pytest.raises(KeyboardInterrupt):
        fit(splits, random_share=0.2, checkpoint=Killed(resumed.path))
    assert resumed.path.exists()
    actors = [fit(splits, random_share=0.2, checkpoint=log) for log in (whole, resumed)]
    assert whole.history == resumed.history and same_weights(*actors)


def test_training_can_keep_its_last_round(splits, monkeypatch):
    offer = BestSoFar.offer  # with scores that fall, the first round is the best
    monkeypatch.setattr(BestSoFar, "offer", lambda best, _, at, net: offer(best, -at, at, net))
    config = replace(TINY, rounds=2, encoder="small")
    first = fit(splits, replace(config, rounds=1))
    assert same_weights(first, fit(splits, config))
    assert not same_weights(first, fit(splits, replace(config, keep_best=False)))


@pytest.mark.parametrize("encoder", ["resnet", "small"])
def test_training_stops_early_and_keeps_its_best_round(splits, tmp_path, encoder):
    log = Checkpoint()
    config = replace(TINY, rounds=30, patience=2, validation_steps=1000, encoder=encoder)
    save_gaifo(tmp_path / "gaifo", fit(splits, config, checkpoint=log), CATCH_VIEW, log.history)
    policy, history = load_gaifo(tmp_path / "gaifo")
    scores = [entry["fidelity"] for entry in history]
    assert len(scores) == np.argmax(scores) + 3 < 30
    kept = np.mean(predict(policy, splits.val) == splits.val.actions)
    assert kept == pytest.approx(max(scores), abs=0.02)


def test_pairs_skip_gaps_and_the_ends_of_episodes(splits):
    assert pair_starts(splits.train.subset(np.array([0, 1, 3, 13, 14, 15, 16]))).tolist() == [
        *(0, 3, 5)
    ]
    with pytest.raises(ProtoxError, match="consecutive"):
        fit(splits._replace(train=splits.train.subset(slice(None, None, 2))))


def test_the_discriminator_sees_each_frame_of_a_pair_once_at_half_size():
    view = StateView(size=17)
    frames = np.random.default_rng(0).integers(256, size=(3, 5, 17, 17), dtype=np.uint8)
    judge = Discriminator(ResNetEncoder(view.state_shape, 4), view, 8)
    expected = frames[..., :16, :16].reshape(3, 5, 8, 2, 8, 2).mean(axis=(3, 5)).reshape(3, -1)
    np.testing.assert_allclose(255 * judge.pairs(frames[:, :4], frames[:, 1:]), expected, atol=0.6)


def test_the_loss_and_the_reward_are_the_textbook_ones():
    expert, learner = torch.tensor([2.0, -1.0]), torch.tensor([-1.0, 0.0, 1.0])
    loss = -expert.sigmoid().log().mean() - (1 - learner.sigmoid()).log().mean()
    torch.testing.assert_close(discriminator_loss(expert, learner), loss)
    for logits in learner, 30 * learner - 200:  # the second is a discriminator that has won
        torch.testing.assert_close(imitation_reward(logits), -(1 - learner.sigmoid()).log())
