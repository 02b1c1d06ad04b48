import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from protox_lib import ProtoxError
from protox_lib.baselines.cloning import CloningConfig, fit_resnet_bc
from protox_lib.encoders.feeding import Examples
from protox_lib.encoders.kinds import new_encoder, untrained_encoder
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.protox import projection
from protox_lib.protox.compact import CompactConfig, fit_compact
from protox_lib.protox.losses import isometry_penalty, shaping_terms
from protox_lib.protox.model import PrototypeHead
from protox_lib.protox.training import ProtoXConfig, fit_protox, protox_loss
from protox_lib.runtime.checkpoints import Checkpoint


def random_head(seed=0):
    """A head with 9 prototypes for 3 actions, and 40 examples with 5 features."""
    torch.manual_seed(seed)
    head = PrototypeHead(torch.randn(9, 5), torch.arange(9) % 3, 3, 0.3)
    with torch.no_grad():
        head.isometry += 0.3 * torch.randn(5, 5)
        head.weights += torch.randn(3, 9)
    return head, torch.randn(40, 5), torch.arange(40) % 3


@pytest.fixture
def encoder(toy_splits):
    return untrained_encoder(toy_splits.train, 4, seed=0)


def test_a_new_head_by_hand():
    head = PrototypeHead(torch.tensor([[0.0, 0], [6, 8]]), torch.tensor([0, 1]), 3, 0.05)
    far = math.exp(-0.05 * 10)
    expected = torch.tensor([[1 - 0.5 * far, -0.5 + far, -0.5 - 0.5 * far]])
    torch.testing.assert_close(head(torch.zeros(1, 2)), expected)


def test_the_loss_is_equation_3_written_out():
    head, features, actions = random_head()
    config = ProtoXConfig(
        separation_weight=0.2, cluster_weight=0.3, representation_weight=0.5, isometry_weight=0.7
    )
    d = [
        [float((head.isometry @ f - p).norm().detach()) for p in head.prototypes] for f in features
    ]
    entropy = separation = cluster = 0
    for row, action in zip(d, actions.tolist(), strict=True):
        logits = head.weights.detach() @ torch.tensor([math.exp(-0.3 * x) for x in row])
        entropy -= logits.log_softmax(0)[action] / 40
        cluster += min(x for k, x in enumerate(row) if k % 3 == action) / 40
        separation -= min(x for k, x in enumerate(row) if k % 3 != action) / 40
    representation = sum(min(row[k] for row in d) for k in range(9))
    iso = ((torch.linalg.svdvals(head.isometry) ** 2 - 1) ** 2).sum()
    expected = entropy + 0.2 * separation + 0.3 * cluster + 0.5 * representation + 0.7 * iso
    examples = Examples(np.arange(40), actions, torch.ones(40))
    torch.testing.assert_close(
        protox_loss(head, features, examples, np.arange(40), config), expected
    )


@pytest.mark.parametrize("every", [1, 4])
def test_the_iso_term_has_its_gradient_on_average(every):
    head, features, actions = random_head()
    examples = Examples(np.arange(40), actions, torch.ones(40))

    def gradient(weight):
        config = ProtoXConfig(isometry_weight=weight, isometry_every=every)
        losses = [protox_loss(head, features, examples, np.arange(40), config, u) for u in range(8)]
        return torch.autograd.grad(sum(losses) / 8, head.isometry)[0]

    a = head.isometry.detach()
    torch.testing.assert_close(gradient(1) - gradient(0), 4 * a @ (a.T @ a - torch.eye(5)))
    assert isometry_penalty(torch.linalg.qr(a).Q) < 1e-9


def test_a_prototype_on_a_state_has_a_finite_gradient():
    head = PrototypeHead(torch.eye(3), torch.arange(3), 3, 1.0)
    terms = shaping_terms(head.distances(torch.eye(3)), torch.eye(3).bool(), torch.ones(3))
    sum(terms.values()).backward()
    assert head.prototypes.grad.isfinite().all()


@pytest.mark.parametrize("seed", range(5))
def test_projection_takes_the_nearest_state_of_the_same_action(seed, monkeypatch):
    monkeypatch.setattr(projection, "CHUNK", 7)
    head, features, actions = random_head(seed)
    embedded = head.embed(features).detach()
    embedded_nearest = [(embedded - p).norm(dim=1) for p in head.prototypes.detach()]
    expected = [min(range(k % 3, 40, 3), key=d.__getitem__) for k, d in enumerate(embedded_nearest)]
    assert expected != [int(d.argmin()) for d in embedded_nearest]  # the action matters here
    assert projection.project(head, features, actions).tolist() == expected
    torch.testing.assert_close(head.prototypes.detach(), embedded[expected])


def test_merging_changes_no_logit():
    head, features, actions = random_head()
    sits_on = projection.project(head, features[:4], actions[:4])
    merged, kept = projection.merge(head, sits_on)
    assert len(kept) == len(merged.prototypes) <= 4
    assert merged.prototype_actions.tolist() == actions[kept].tolist()
    torch.testing.assert_close(merged(features[4:]), head(features[4:]))


def test_the_frozen_encoder_never_changes(toy_splits, toy_config, encoder):
    before = copy.deepcopy(encoder.state_dict())
    model, _ = fit_protox(encoder.train(), *toy_splits[:2], replace(toy_config, epochs=1), seed=0)
    model.train()(torch.tensor(toy_splits.test.states[:20])).sum().backward()
    torch.testing.assert_close(model.encoder.state_dict(), before, atol=0, rtol=0)
    assert all(parameter.grad is None for parameter in model.encoder.parameters())


def test_a_rare_action_gets_what_it_has_and_an_absent_one_nothing(toy_splits, toy_config, encoder):
    train, val, test = toy_splits
    actions = train.actions.copy()
    actions[[7, 100]] = 3
    train = replace(train, actions=actions, action_names=(*train.action_names, "RARE", "NEVER"))
    for fit, config in (fit_protox, toy_config), (fit_compact, CompactConfig(epochs=1)):
        explainer = PrototypePolicy.from_training(
            *fit(encoder, train, val, config, seed=0), train, val
        )
        counts = np.bincount(explainer.prototype_actions, minlength=5)
        assert counts[3] in (1, 2) and counts[4] == 0
        scores = explainer.scores(test.states)
        assert scores.shape == (len(test), 5) and np.isfinite(scores).all()


def test_one_action_is_refused(toy_splits, toy_config, encoder):
    train = replace(toy_splits.train, actions=0 * toy_splits.train.actions)
    with pytest.raises(ProtoxError, match="'HIGH', so there is no choice"):
        fit_protox(encoder, train, toy_splits.val, toy_config, seed=0)


def test_training_returns_its_best_projected_model_and_stops_early(toy_splits, toy_config, encoder):
    train, val, _ = toy_splits
    config, checkpoint = replace(toy_config, epochs=300, project_every=2, patience=4), Checkpoint()
    model, _ = fit_protox(encoder, train, val, config, seed=0, checkpoint=checkpoint)
    scores = {e: row["refitted"] for e, row in enumerate(checkpoint.history) if "refitted" in row}
    assert list(scores) == list(range(0, len(checkpoint.history), 2))
    assert len(checkpoint.history) - 1 == max(scores, key=scores.get) + 4
    chosen = model(torch.tensor(val.states[:])).argmax(dim=1).numpy()
    assert np.mean(chosen == val.actions) == pytest.approx(max(scores.values()))
    assert max(scores.values()) > np.bincount(val.actions).max() / len(val) + 0.2


def test_a_prototypes_picture_is_the_state_that_it_sits_on(toy_explainer, toy_splits, tmp_path):
    toy_explainer.save(tmp_path / "explainer")
    train = toy_splits.train
    for explainer in toy_explainer, PrototypePolicy.load(tmp_path / "explainer"):
        for k, (episode, time) in enumerate(explainer.prototype_sources):
            (step,) = np.flatnonzero((train.episode_ids == episode) & (train.times == time))
            assert explainer.prototype_actions[k] == train.actions[step]
            np.testing.assert_array_equal(explainer.prototype_picture(k), train.picture(step))
            from_pictures = explainer.explain(np.stack(explainer.prototype_motion(k)))
            assert from_pictures.similarities[k] == pytest.approx(1, abs=1e-4)


def test_the_terms_and_the_remainder_add_up_to_the_logit(toy_explainer, toy_splits):
    for state in toy_splits.test.states[::20]:
        logits = toy_explainer.model(torch.tensor(state[None]))[0].detach().numpy()
        for action, top in (None, 3), ("LOW", 1), (0, 100):
            found = toy_explainer.explain(state, action=action, top=top)
            total = sum(term.similarity * term.weight for term in found.terms) + found.remainder
            assert total == pytest.approx(found.logit, abs=1e-12)
            assert found.logit == pytest.approx(logits[found.action], abs=2e-3)
        assert toy_explainer.explain(state).action == logits.argmax()


def test_a_state_like_no_other_is_unfamiliar(toy_explainer):
    noise = np.random.default_rng(0).integers(256, size=(4, 32, 32), dtype=np.uint8)
    assert toy_explainer.explain(noise).unfamiliar
    assert not toy_explainer.explain(toy_explainer.prototype_states[0]).unfamiliar


def test_wrong_inputs_are_explained(toy_explainer, toy_splits):
    state = toy_splits.test.states[0]
    for call, message in [
        (lambda: toy_explainer.predict(state), r"state\[None\]"),
        (lambda: toy_explainer.predict(state[None] / 255), "0 to 255"),
        (lambda: toy_explainer.explain(state[None]), "one uint8 state"),
        (lambda: toy_explainer.explain(state, action="JUMP"), "HIGH"),
    ]:
        with pytest.raises(ProtoxError, match=message):
            call()


def test_compact_has_few_real_prototypes_that_vote_for_their_own_action(toy_splits):
    train, val, test = toy_splits
    cloning = CloningConfig(epochs=8, learning_rate=1e-2, batch_size=64)
    cloned = fit_resnet_bc(new_encoder(train, 4, seed=0), train, val, cloning, seed=0)
    before = copy.deepcopy(cloned.state_dict())
    model, steps = fit_compact(cloned.encoder, train, val, CompactConfig(3, epochs=3), seed=0)
    explainer = PrototypePolicy.from_training(model, steps, train, val)
    assert np.bincount(explainer.prototype_actions).tolist() == [3, 3, 3]
    np.testing.assert_array_equal(np.sign(explainer.weights), np.eye(3)[train.actions[steps]].T)
    np.testing.assert_allclose(explainer.similarities(train.states[steps]).diagonal(), 1, atol=1e-4)
    assert np.mean(explainer.predict(test.states) == test.actions) > 0.85
    torch.testing.assert_close(cloned.state_dict(), before, atol=0, rtol=0)


def test_a_solved_last_layer_fits_what_a_short_training_did_not(toy_splits, toy_config):
    train = val = toy_splits.train  # so that the penalty is chosen to fit
    encoder = untrained_encoder(train, 16, seed=0)
    states, actions = torch.tensor(train.states[:]), torch.tensor(train.actions)
    short = replace(toy_config, prototypes_per_action=60, epochs=1, last_layer_learning_rate=1e-5)
    linear = CloningConfig(epochs=1, learning_rate=1e-9)

    def fidelities(steps):
        protox, _ = fit_protox(encoder, train, val, replace(short, solver_steps=steps), seed=0)
        config = replace(linear, solver_steps=steps)
        cloned = fit_resnet_bc(encoder, train, val, config, seed=0, frozen=True)
        return np.array([(m(states).argmax(1) == actions).float().mean() for m in (protox, cloned)])

    assert (fidelities(50) > fidelities(None) + 0.1).all()


@pytest.mark.parametrize(("power", "share"), [(1, 3 / 4), (0, 1 / 2)])
def test_the_solved_black_box_weighs_repeats_as_it_is_told(toy_splits, power, share):
    """One state, with action 0 three times and action 1 once."""
    train = replace(toy_splits.train.subset(np.zeros(4, int)), actions=np.array([0, 0, 0, 1]))
    encoder = untrained_encoder(toy_splits.train, 2, seed=0)
    config = CloningConfig(epochs=1, solver_steps=50, solver_power=power)
    cloned = fit_resnet_bc(encoder, train, train, config, seed=0, frozen=True)
    chances = cloned(torch.tensor(train.states[:1])).softmax(dim=1)
    assert chances[0, 0].item() == pytest.approx(share, abs=0.01)
