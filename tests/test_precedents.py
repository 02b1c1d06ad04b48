"""The vote, its explanations, its edits and its file, against slow and literal answers."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier
from toy import toy_demos

import protox_lib as px
from protox_lib.baselines.controls import Illustrated
from protox_lib.baselines.small_bc import SmallConfig, fit_small_bc, soft_targets
from protox_lib.demos import StateView
from protox_lib.demos.actions import Choice
from protox_lib.demos.bank import Bank
from protox_lib.encoders import new_encoder
from protox_lib.explain import (
    Explanation,
    contrast,
    fewest_removals,
    importance_map,
    importance_map_literal,
    most_similar,
    randomised,
    tsne_map,
    without,
)
from protox_lib.explain.occlusion_changes import Changes, changes_of
from protox_lib.protox.precedents import bank_steps, blurred_grid
from protox_lib.protox.voting import Vote
from protox_lib.runtime import Checkpoint
from protox_lib.runtime.muon import orthogonalised


@pytest.fixture(scope="module")
def noisy(toy_precedents):
    """A third of the precedents get another label, so that many votes are split."""
    count = len(toy_precedents.prototype_states)
    return toy_precedents.relabelled(range(0, count, 3), "MIDDLE")


def vote(near, labels, episodes=None):
    """An explanation of action 0, among Pong's six."""
    kind = Choice(tuple("abcdef"), ("stay", "stay", "up", "down", "up", "down"))
    episodes = np.arange(len(near)) if episodes is None else np.array(episodes)
    head = Vote(torch.zeros(len(near), 1), torch.tensor(labels), episodes, kind, 1.0)
    return Explanation(None, None, 0, np.array(near), head, kind, 3, False)


def nearest_of_three_episodes(similarities, episodes):
    voters = []
    for k in np.argsort(-similarities, kind="stable").tolist():
        if len(voters) < 3 and episodes[k] not in episodes[voters]:
            voters.append(k)
    return voters


def test_it_copies_the_expert_with_pictures_that_look_alike(toy_precedents, toy_splits):
    train, _, test = toy_splits
    assert np.mean(toy_precedents.predict(test.states) == test.actions) > 0.85
    first = train.steps_at(toy_precedents.first_pictures(test.states))

    def blocks(states):
        return np.array([np.argwhere(state[-1] == 240)[0] for state in states])

    assert np.median(np.abs(blocks(test.states) - blocks(train.states[first])).max(axis=1)) <= 3


def test_the_vote_is_scikit_learns(noisy, toy_splits):
    noisy, states = noisy.without([]), toy_splits.test.states
    head = noisy.model.head
    head.episodes = np.arange(len(head.episodes))  # scikit-learn knows no episodes
    peer = KNeighborsClassifier(3, weights=lambda d: 1 / (1 + float(head.scale) * d))
    peer.fit(head.prototypes.double().numpy(), noisy.prototype_actions)
    expected = peer.predict_proba(noisy.features(states).double().numpy())
    np.testing.assert_allclose(noisy.scores(states), expected, atol=1e-5)
    np.testing.assert_allclose(noisy.model(torch.tensor(states[:])), expected, atol=1e-3)


def test_the_states_shown_cast_all_the_votes(noisy, toy_splits):
    states, split, episodes = toy_splits.test.states[::6], 0, noisy.prototype_sources[:, 0]
    for state, scores in zip(states, noisy.scores(states), strict=True):
        found = noisy.explain(state)
        voters = np.array(nearest_of_three_episodes(found.similarities, episodes))
        assert [term.prototype for term in found.terms] == voters.tolist() and found.remainder == 0
        assert sum(term.evidence for term in found.terms) == pytest.approx(found.logit)
        np.testing.assert_allclose(found.logits, scores, atol=1e-4)
        assert found.split == (len(set(noisy.prototype_actions[voters])) > 1)
        others = noisy.prototype_actions != found.action
        assert found.similarities[found.contrary] == found.similarities[others].max()
        rival = (found.action + 1) % 3
        assert contrast(found, rival).lead == pytest.approx(found.logit - found.logits[rival])
        split += found.split
    assert 0 < split < len(states)


def test_a_vote_by_hand():
    found = vote([0.5, 0.8, 0.1, 0.3, 0.2], [0, 0, 2, 1, 3])
    assert found.logits[:2] == pytest.approx([1.3 / 1.6, 0.3 / 1.6]) and found.split
    assert found.ballots == pytest.approx(
        {1: 0.5, 0: 0.3125, 3: 0.1875, 4: 0}
    )  # 3 is the same move
    assert without(found, [1]).logits[:4] == pytest.approx([0.5, 0.3, 0, 0.2])


def test_an_episode_casts_one_vote():
    found = vote([0.9, 0.8, 0.7, 0.5, 0.4], [0, 0, 0, 2, 2], episodes=[7, 7, 7, 1, 4])
    assert found.voters == [0, 3, 4] and found.logits[[0, 2]] == pytest.approx([0.5, 0.5])
    assert without(found, [0]).voters == [1, 3, 4]


def test_a_shortlist_from_one_episode_does_not_decide_alone():
    points, labels = torch.arange(100.0)[:, None], torch.tensor([0] * 98 + [1, 1])
    head = Vote(points, labels, np.r_[[0] * 98, 1, 2], Choice(("a", "b")), 1.0)
    assert head.decisions(torch.zeros(1, 1), top=3).prototypes.tolist() == [[0, 98, 99]]


@pytest.mark.parametrize("size", [12, 100, 333, 10_000])
def test_the_bank_is_drawn_evenly_from_every_episode(size):
    demos = toy_demos()
    steps = bank_steps(demos, size)
    counts = np.bincount(demos.episode_ids[steps], minlength=12)
    assert len(set(steps)) == min(size, len(demos.distinct()[0]))
    assert counts.min() > 0 and np.ptp(counts) < 32  # a clip, and a short last one
    assert size < 100 or np.ptp(demos.times[steps]) > 40  # not only their openings


def test_a_small_data_set_gets_enough_updates(toy_splits):
    config, log = SmallConfig(width=2, demos_epochs=1, least_updates=9), Checkpoint()
    fit_small_bc(*toy_splits[:2], config, seed=0, checkpoint=log)  # a pass is two batches
    assert len(log.history) == 5


def test_the_fewest_removals_are_those_of_trying_every_set():
    generator = np.random.default_rng(0)
    for trial in range(200):
        labels = generator.choice(3, 7, p=[0.6, 0.25, 0.15])
        found = vote(
            generator.uniform(0.1, 1, 7), labels, generator.integers(2 + trial % 9, size=7)
        )

        def flips(removed, found=found):
            logits = without(found, removed).logits
            return logits.max() > logits[0]

        sets = (s for size in range(7) for s in itertools.combinations(range(7), size))
        expected, ours = next(filter(flips, sets), None), fewest_removals(found)
        assert (ours is None) == (expected is None)
        assert ours is None or (flips(ours) and len(ours) == len(expected))


def test_removing_or_relabelling_changes_decisions_at_once(toy_precedents, toy_splits, tmp_path):
    state = toy_splits.test.states[20]
    before = toy_precedents.explain(state)
    other = toy_precedents.action_names[(before.action + 1) % 3]
    relabelled = toy_precedents.relabelled(before.voters, other)
    assert relabelled.action_names[relabelled.predict(state[None])[0]] == other

    removed = toy_precedents.without(before.voters[:2])
    left, episodes = before.similarities.copy(), toy_precedents.prototype_sources[:, 0]
    left[before.voters[:2]] = 0
    assert removed.explain(state).voters == nearest_of_three_episodes(left, episodes)
    np.testing.assert_allclose(
        removed.scores(state[None])[0], without(before, before.voters[:2]).logits
    )
    assert toy_precedents.explain(state).ballots == before.ballots  # the original is untouched

    relabelled.without(before.voters[:1]).save(tmp_path / "edited")
    again = px.Explainer.load(tmp_path / "edited").explain(state)
    assert again.voters == without(before, before.voters[:1]).voters
    assert f"Vote for {other}" in repr(again)
    assert "episode {}, step {}".format(*relabelled.prototype_sources[again.voters[0]]) in repr(
        again
    )
    for wrong in [-1], [10**6], [0.5], range(len(before.similarities)):
        with pytest.raises(px.ProtoxError, match="precedent"):
            toy_precedents.without(wrong)


def test_it_says_when_the_vote_is_split_or_nothing_is_near(noisy, toy_splits, tmp_path):
    noisy.save(tmp_path / "file")
    explainer = px.load_explainer(tmp_path / "file")
    found = [explainer.explain(state) for state in toy_splits.test.states[::9]]
    assert [each.split for each in found] == ["is split" in each._repr_html_() for each in found]
    strange = explainer.explain(
        np.random.default_rng(0).integers(256, size=(4, 32, 32), dtype=np.uint8)
    )
    assert "Nothing is near" in strange._repr_html_() and strange.logits.sum() == pytest.approx(1)


def test_its_file_holds_the_same_explainer(toy_precedents, toy_splits, tmp_path):
    toy_precedents.save(tmp_path / "file")
    loaded, states = px.load_explainer(tmp_path / "file"), toy_splits.test.states
    assert isinstance(loaded, px.Explainer)
    assert np.mean(loaded.predict(states) == toy_precedents.predict(states)) > 0.98
    steps = toy_splits.train.steps_at(loaded.prototype_sources)
    np.testing.assert_array_equal(loaded.prototype_states[:], toy_splits.train.states[steps])
    np.testing.assert_array_equal(loaded.prototype_actions, toy_splits.train.actions[steps])
    np.testing.assert_array_equal(loaded.prototype_motion(70), toy_splits.train.motion(steps[70]))


@pytest.mark.parametrize("pictures", ["none", "a game's", "photographs"])
def test_a_bank_keeps_its_states_exactly_whatever_its_pictures(pictures):
    view, generator = StateView(crop=(20, 0, 0, 0), size=16, colour=True), np.random.default_rng(0)
    drawn = generator.integers(256, size=(9, 400, 600, 3), dtype=np.uint8)
    if pictures != "photographs":
        drawn = drawn[:, :4, :6].repeat(100, axis=1).repeat(100, axis=2)
    demos = replace(
        toy_demos(1, 9, view=replace(view, crop=(0, 0, 0, 0))),
        view=view,
        frames=np.stack([view.shrink(picture) for picture in drawn]),
        pictures=None if pictures == "none" else drawn.__getitem__,
    ).subset([2, 8])
    arrays, info = Bank.of(demos).pack()
    bank = Bank.unpack(view, arrays, info)
    np.testing.assert_array_equal(bank.states[:], demos.states[:])
    assert ("frames.data" in arrays) == (pictures != "a game's")
    assert bank[7].shape == demos.picture(1).shape and len(arrays["pictures.data"]) < 7 * 40_000
    assert pictures == "photographs" or np.array_equal(bank[7], demos.picture(1))


def test_the_grid_pools_by_three_and_blurs_over_five():
    frame, grid = np.random.default_rng(0).random((84, 84), np.float32), blurred_grid(84).numpy()
    pooled = frame.reshape(28, 3, 28, 3).mean(axis=(1, 3))
    expected = cv2.blur(pooled, (5, 5), borderType=cv2.BORDER_CONSTANT)
    np.testing.assert_allclose(grid @ frame @ grid.T, expected, atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"stride": 3}, {"window": 5, "stride": 2, "fill": "background", "target": "input"}]
)
def test_its_fast_map_is_the_literal_map(toy_precedents, toy_splits, options):
    arguments = toy_precedents, toy_splits.test.states[30], 40
    expected = importance_map_literal(*arguments, **options)
    assert expected.max() > 1e-3
    np.testing.assert_allclose(
        importance_map(*arguments, **options), expected, atol=1e-3 * expected.max()
    )


@pytest.mark.parametrize("size", [16, 45, 84])
def test_the_small_encoders_patches_give_the_change_of_encoding_whole_copies(size):
    demos = toy_demos(1, 9, view=StateView(size=size))
    given = (
        new_encoder(demos, 4, seed=0, kind="small"),
        demos.states[5],
        np.zeros((4, size, size), np.float32),
    )
    for at in range(0, size - 2, 3):
        boxes = np.array([[at, at + 3, size - at - 3, size - at]])
        quick, whole = changes_of(*given)(boxes), Changes(*given)(boxes)
        assert (quick - whole).norm() <= 1e-3 * whole.norm() + 1e-6


def test_the_other_analyses_take_it(toy_precedents, toy_splits):
    test = toy_splits.test
    assert most_similar(toy_precedents, test.states[33], test)[0][0] == 33
    assert tsne_map(toy_precedents, test, count=40).f.shape == (40, 2)
    untaught = randomised(toy_precedents, seed=0)
    assert not np.allclose(
        untaught.similarities(test.states[:5]),
        toy_precedents.similarities(test.states[:5]),
        atol=0.05,
    )


def test_targets_do_not_depend_on_the_scale_of_the_agents_scores():
    logits = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    logits[:, 3] = -np.inf
    targets = soft_targets(logits, 0.8)
    assert float(targets.max(dim=1).values.mean()) == pytest.approx(0.8, abs=1e-3)
    np.testing.assert_allclose(soft_targets(7 + logits / 100, 0.8), targets, atol=2e-3)
    assert not targets[:, 3].any()


def test_the_illustrated_black_box_shows_the_nearest_pixels_of_its_action(
    toy_explainer, toy_splits
):
    train, _, test = toy_splits
    states = test.states[::20]
    shown = train.steps_at(Illustrated(toy_explainer, train).first_pictures(states))
    for state, action, step in zip(states, toy_explainer.predict(states), shown, strict=True):
        gaps = np.square(train.states[:].astype(float) - state).sum(axis=(1, 2, 3))
        assert train.actions[step] == action and gaps[step] == gaps[train.actions == action].min()


def test_muons_step_has_the_directions_of_the_gradient_and_lengths_near_one():
    gradient = (
        torch.randn(6, 40, generator=torch.Generator().manual_seed(0))
        * torch.logspace(0, 1.5, 6)[:, None]
    )
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    inner = left.T @ orthogonalised(gradient).float() @ right.T
    assert (inner.diag() - 1).abs().max() < 0.35 and (inner - inner.diag().diag()).abs().max() < 0.1
