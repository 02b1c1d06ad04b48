import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision
from toy import toy_demos

from protox_lib import ProtoxError
from protox_lib.demos.view import StateView
from protox_lib.encoders.clips import ClipSampler, batch_loss
from protox_lib.encoders.feeding import Examples, Feeder
from protox_lib.encoders.kinds import new_encoder, untrained_encoder
from protox_lib.encoders.pretraining import PretrainConfig, pretrain
from protox_lib.encoders.quadruplets import QuadrupletSampler, paired_loss, quadruplet_loss
from protox_lib.encoders.resnet18 import ResNetEncoder
from protox_lib.encoders.siamese_vae import SiameseVAE
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.devices import CPU
from protox_lib.runtime.weights import load_weights, weights_of

CLIPS = PretrainConfig(
    encoder="small",
    width=4,
    reading="clips",
    epochs=6,
    batch_size=64,
    clip_steps=16,
    learning_rate=5e-3,
    muon_rate=0.02,
    anneal=True,
)


def test_at_full_width_the_encoder_is_torchvisions_resnet18():
    ours, theirs = ResNetEncoder((3, 84, 84), 64).eval(), torchvision.models.resnet18().eval()
    trunk = torch.nn.Sequential(*list(theirs.children())[:-2])
    names = [name for name in ours.state_dict() if name not in ("centre", "spread")]
    ours.load_state_dict(dict(zip(names, trunk.state_dict().values(), strict=True)), strict=False)
    states = torch.randint(256, (2, 3, 84, 84), dtype=torch.uint8)
    torch.testing.assert_close(ours(states), trunk(states / 255).flatten(1), atol=1e-4, rtol=1e-4)
    assert ours.feature_count == 512 * 3 * 3


def test_folding_the_batch_norms_changes_no_feature(toy_splits):
    encoder, states = untrained_encoder(toy_splits.train, 4, seed=0), toy_splits.test.states[:9]
    folded = encoder.folded()
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())
    states = torch.tensor(states)
    torch.testing.assert_close(folded(states), encoder(states), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("gaps", [False, True])
def test_quadruplets_stay_in_their_episode_and_look_both_ways(gaps):
    demos = toy_demos(30, 12)  # short episodes, so that most windows reach an edge
    if gaps:  # as when validation steps are drawn from the training episodes
        demos = demos.subset(np.random.default_rng(0).random(len(demos)) < 0.7)
    anchor, positive, near, far = QuadrupletSampler(demos, 4).sample(3000, np.random.default_rng(0))
    for other in positive, near:
        assert (demos.episode_ids[other] == demos.episode_ids[anchor]).all()
        assert set(demos.times[other] - demos.times[anchor]) == {-4, -3, -2, -1, 1, 2, 3, 4}
    assert (demos.actions[positive] == demos.actions[anchor]).all()
    assert (demos.actions[near] != demos.actions[anchor]).all()
    same_episode = demos.episode_ids[far] == demos.episode_ids[anchor]
    assert (abs(demos.times[far] - demos.times[anchor])[same_episode] > 4).all()


def test_a_far_negative_is_never_a_copy_of_the_anchor():
    once = toy_demos(1, 12)
    demos = replace(once.subset(np.tile(np.arange(12), 9)), episode_ids=np.arange(9).repeat(12))
    anchor, _, _, far = QuadrupletSampler(demos, 3).sample(500, np.random.default_rng(0))
    assert (demos.states[anchor] != demos.states[far]).any(axis=(1, 2, 3)).all()


def test_data_without_quadruplets_is_refused():
    demos = toy_demos(3, 40)
    with pytest.raises(ProtoxError, match="more than one action"):
        QuadrupletSampler(replace(demos, actions=0 * demos.actions), 15)
    with pytest.raises(ProtoxError, match="identical"):
        QuadrupletSampler(replace(demos, frames=0 * demos.frames), 15).sample(
            4, np.random.default_rng(0)
        )


def test_the_quadruplet_loss_by_hand():
    # First: d = 1, 2, 9 gives (1 - 2 + 2) + 0. Second: d = 4, 1, 0 gives 5 + 6.5.
    latents = torch.tensor(
        [[[0, 0], [1, 1]], [[1, 0], [3, 1]], [[1, 1], [1, 0]], [[3, 0], [1, 1.0]]]
    )
    assert quadruplet_loss(latents, 2, 2.5) == pytest.approx((1 + 11.5) / 2)
    # The negatives are 5 and 1 apart, which changes only the last hinge.
    assert paired_loss(latents, 2, 2.5) == pytest.approx((1 + 10.5) / 2)


@pytest.mark.parametrize("view", [StateView(), StateView(size=37, colour=True, depth=1)])
def test_the_vae_terms_match_their_definitions(view):
    demos = toy_demos(1, 8, view=view)
    vae, states = SiameseVAE(new_encoder(demos, 4, seed=0), 5).eval(), torch.tensor(demos.states[:])
    torch.nn.init.normal_(vae.decoder.layers[-1].weight)
    torch.manual_seed(1)
    _, reconstruction, kl = vae(states)
    mean, log_variance = vae.posterior(states)
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    torch.manual_seed(1)
    drawn = vae.reconstruct(posterior.rsample())
    prior = torch.distributions.Normal(0, 1)
    torch.testing.assert_close(
        kl, torch.distributions.kl_divergence(posterior, prior).sum(1).mean()
    )
    torch.testing.assert_close(
        reconstruction, (drawn - states / 255).square().sum() / 8, rtol=1e-4, atol=0
    )


@pytest.mark.parametrize(
    "config", [PretrainConfig(width=4, epochs=10, batch_size=64, learning_rate=5e-3), CLIPS]
)
def test_pretraining_orders_quadruplets_that_it_has_not_seen(toy_splits, config):
    vae = pretrain(toy_splits.train, config, seed=0)
    steps = QuadrupletSampler(toy_splits.test, 15).sample(300, np.random.default_rng(0))
    means = vae.posterior(torch.tensor(toy_splits.test.states[steps.ravel()]))[0].unflatten(
        0, (4, -1)
    )
    positive, near, _ = (means[1:] - means[0]).norm(dim=-1)
    assert (positive < near).float().mean() > 0.8


def test_a_nan_loss_stops_with_advice(toy_splits, tmp_path):
    config = PretrainConfig(width=4, epochs=5, learning_rate=1e20)
    checkpoint = Checkpoint(tmp_path / "checkpoint")
    with pytest.raises(
        ProtoxError, match="pre-training.*(nan|inf).*Lower this stage's learning_rate"
    ):
        pretrain(toy_splits.train, config, seed=0, checkpoint=checkpoint)
    assert not checkpoint.path.exists()


def test_pretrained_weights_load_whole_or_not_at_all(toy_splits, tmp_path):
    trained = untrained_encoder(toy_splits.train, 4, seed=0)
    fresh, weights = ResNetEncoder((4, 32, 32), 4).eval(), weights_of(trained)
    prefixed = {f"encoder.{name}": array for name, array in weights.items()}
    for wrong in (
        prefixed,
        dict(list(weights.items())[1:]),
        weights_of(ResNetEncoder((4, 32, 32), 8)),
    ):
        with pytest.raises(ProtoxError, match="do not fit"):
            load_weights(fresh, wrong, tmp_path)
    load_weights(fresh, weights, tmp_path)
    states = torch.tensor(toy_splits.test.states[:9])
    torch.testing.assert_close(fresh(states), trained(states), atol=0.05, rtol=0.02)


def test_resident_frames_give_the_same_states(toy_splits):
    steps = np.array([0, 61, 3, 119])
    states = Feeder(toy_splits.val, CPU, resident=True)[steps]
    np.testing.assert_array_equal(states, toy_splits.val.states[steps])


def test_weighted_distinct_examples_give_the_loss_of_all_the_steps():
    demos = toy_demos(1, 30).subset(np.random.default_rng(0).integers(30, size=100))
    logits = torch.randn(30, 3)[demos.times]
    examples, actions = Examples.of(demos, CPU), torch.tensor(demos.actions)
    loss = examples.cross_entropy(logits[examples.steps], np.arange(len(examples)))
    assert len(examples) <= 30
    torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits, actions))
    assert examples.fidelity(logits[examples.steps]) == pytest.approx(
        (logits.argmax(1) == actions).float().mean()
    )


@pytest.mark.parametrize("far_differs", [False, True])
def test_the_loss_of_clips_is_that_of_every_quadruplet_in_them(far_differs):
    demos = toy_demos(6, 12)  # short episodes, so that some clips span two
    sampler = ClipSampler(QuadrupletSampler(demos, 3, far_differs=far_differs), 8)
    steps = sampler.sample(24, np.random.default_rng(0))
    assert (np.diff(steps.reshape(3, 8)) == 1).all()
    latents = torch.randn(24, 3, generator=torch.Generator().manual_seed(0))
    near_hinges, far_hinges = [], []

    def close(i, j):
        one, other = steps[i], steps[j]
        same_episode = demos.episode_ids[one] == demos.episode_ids[other]
        return same_episode and abs(int(demos.times[one]) - int(demos.times[other])) <= 3

    actions, states = demos.actions[steps], demos.states[steps]
    for a, p, n in itertools.product(range(24), repeat=3):
        if steps[a] == steps[p] or not close(a, p) or actions[a] != actions[p]:
            continue
        gap = float(
            torch.dist(latents[a], latents[p]) ** 2 - torch.dist(latents[a], latents[n]) ** 2
        )
        differs = actions[a] != actions[n]
        if close(a, n) and differs:
            near_hinges.append(max(0, gap + 2))
        if not close(a, n) and (states[a] != states[n]).any() and (differs or not far_differs):
            far_hinges.append(max(0, gap + 2.5))
    found = batch_loss(latents, sampler.roles(steps), 2, 2.5)
    assert found == pytest.approx(np.mean(near_hinges) + np.mean(far_hinges), rel=1e-4)


def test_a_single_far_negative_can_be_made_to_differ_in_its_action():
    demos = toy_demos(6, 12)
    sampler = QuadrupletSampler(demos, 3, far_differs=True)
    anchor, _, _, far = sampler.sample(500, np.random.default_rng(0))
    assert (demos.actions[anchor] != demos.actions[far]).all()


def test_a_repeated_episode_can_count_once_among_the_clips():
    two = toy_demos(2, 30)
    order = np.r_[np.tile(np.arange(30), 9), np.arange(30, 60)]
    demos = replace(two.subset(order), episode_ids=np.arange(10).repeat(30))
    rules = QuadrupletSampler(demos, 15)
    middles = {
        once: ClipSampler(rules, 1, repeats_once=once).sample(4000, np.random.default_rng(0))
        for once in (False, True)
    }
    assert np.mean(middles[False] >= 270) == pytest.approx(0.1, abs=0.02)
    assert np.mean(middles[True] >= 270) > 0.3
    counts = np.unique(demos.state_keys[middles[True]], return_counts=True)[1]
    assert counts.max() < 2 * counts.mean()


def test_pretraining_on_clips_resumes_exactly(toy_splits, tmp_path):
    class Killed(Checkpoint):
        def log(self, **values):
            if len(self.history) == 1:
                raise KeyboardInterrupt
            super().log(**values)

    config, path = replace(CLIPS, epochs=2), tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        pretrain(toy_splits.train, config, seed=0, checkpoint=Killed(path))
    assert path.exists()
    resumed = pretrain(toy_splits.train, config, seed=0, checkpoint=Checkpoint(path))
    whole = pretrain(toy_splits.train, config, seed=0)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
