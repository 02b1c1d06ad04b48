import hashlib
import json

import numpy as np
import pytest

import protox_lib as px
from protox_lib.agents.protocols import protocol_for
from protox_lib.baselines.cloning import load_resnet_bc
from protox_lib.demos.splits import Splits
from protox_lib.evaluation.agreement import fidelity, sensitivity, unseen_steps
from protox_lib.evaluation.results import select
from protox_lib.evaluation.scoring import predict, score
from protox_lib.pipeline.methods import METHODS
from protox_lib.pipeline.player import returns_of
from protox_lib.pipeline.presets import PlayConfig
from protox_lib.pipeline.shipped import named_agent, shipped_file
from protox_lib.runtime.files import PRETRAINED
from protox_lib.studies.scoreboard import GAMES, KEPT, MODELS, scoreboard_rows


@pytest.fixture(scope="module")
def pong():
    return Splits(*(px.load_demos("pong", split=name) for name in Splits._fields))


def test_the_manifest_lists_exactly_the_shipped_files():
    found = {
        path.relative_to(PRETRAINED).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in PRETRAINED.rglob("*.safetensors")
    }
    assert json.loads((PRETRAINED / "manifest.json").read_text())["files"] == found
    assert sum(path.stat().st_size for path in PRETRAINED.rglob("*")) < 70e6


def test_the_shipped_recording_replays_and_has_enough_unseen_states(pong):
    assert [len(part) for part in pong] == [24_000, 6_000, 10_000]
    assert pong.test.states[0].shape == (4, 84, 84)
    assert len(unseen_steps(pong.test, pong[:2])) >= 3000


def shipped_policy(game, agent, method):
    if method == "resnet-bc":
        return load_resnet_bc(shipped_file(game, agent, method))
    return px.load_explainer(game, agent=agent, method=method)


def shipped_rows(game, agent, method):
    labels = {"study": "scoreboard", "protocol": "perturbed", "agent": agent, "method": method}
    rows = select(px.load_results(), game=game, **labels)
    return {row.metric: row for row in rows if row.variant != "frozen"}


@pytest.mark.parametrize("method", KEPT)
def test_pongs_rows_follow_from_the_shipped_weights(pong, method):
    shipped = shipped_rows("pong", "expert", method)
    for metric, found in score(shipped_policy("pong", "expert", method), pong).items():
        assert found.n == shipped[metric].n
        assert found.value == pytest.approx(shipped[metric].value, abs=0.003)


@pytest.mark.parametrize(
    ("game", "agent", "methods"),
    [
        ("seaquest", "expert", KEPT),
        ("pong", "published", ["protox-compact"]),
        ("mario-1-1", "published", KEPT),
        ("mario-8-3", "published", KEPT),
    ],
)
def test_the_other_rows_follow_from_the_shipped_weights(game, agent, methods):
    """Unseen fidelity is left out here: it would need the training set replayed too."""
    if game.startswith("mario"):
        pytest.importorskip("gym_super_mario_bros")
    test = px.load_demos(game, split="test", agent=agent)
    _, first, copies = np.unique(test.state_keys, return_index=True, return_inverse=True)
    for method in methods:
        predicted = predict(shipped_policy(game, agent, method), test.subset(first))[copies]
        shipped = shipped_rows(game, agent, method)
        for metric in fidelity, sensitivity:
            found, row = metric(predicted, test), shipped[metric.__name__]
            assert (found.value, found.n) == (pytest.approx(row.value, abs=0.005), row.n)
    if game.startswith("mario"):  # the noise must leave some episodes that reach the flag
        assert test.true_state["level_x"].max() > {"mario-1-1": 3150, "mario-8-3": 3400}[game]


@pytest.mark.parametrize("game", GAMES)
def test_the_scoreboard_is_complete(game):
    rows = select(scoreboard_rows(px.load_results()), game=game)
    wanted = {*(METHODS[name].row or (name, "") for name in MODELS), ("gaifo", "")}
    wanted |= {("viper", "")} if game in ("pong", "seaquest") else set()
    for protocol in "paper", "perturbed":
        for metric in "fidelity", "unseen_fidelity", "sensitivity":
            found = select(rows, protocol=protocol, metric=metric)
            assert {(row.method, row.variant) for row in found} == wanted
    assert min(row.n for row in select(rows, protocol="perturbed", metric="unseen_fidelity")) > 3000


@pytest.mark.parametrize("game", GAMES)
def test_a_compact_explainer_is_few_real_frames_each_for_its_own_action(game):
    explainer = px.load_explainer(game, method="protox-compact")
    actions = explainer.prototype_actions
    assert np.bincount(actions).max() <= 10
    own = np.arange(len(explainer.action_names))[:, None] == actions
    assert (explainer.weights[own] > 0).all() and not explainer.weights[~own].any()
    train = px.load_demos(game, split="train")
    steps = [
        np.flatnonzero((train.episode_ids == episode) & (train.times == time))[0]
        for episode, time in explainer.prototype_sources
    ]
    assert (train.actions[steps] == actions).all()
    assert (train.states[steps[0]] == explainer.prototype_states[0]).all()
    assert (train.picture(steps[0]) == explainer.prototype_picture(0)).all()


@pytest.mark.parametrize("game", GAMES)
def test_shipped_precedents_give_their_rows_and_show_the_moments_that_vote(game):
    if game.startswith("mario"):
        pytest.importorskip("gym_super_mario_bros")
    explainer, test = px.load_explainer(game, method="precedents"), px.load_demos(game, "test")
    labels = {"study": "precedents", "method": "precedents", "variant": "with the agent"}
    (row,) = select(px.load_results(), game=game, metric="fidelity", seeds=(0,), **labels)
    assert fidelity(predict(explainer, test), test).value == pytest.approx(row.value, abs=0.005)

    assert not np.isin(explainer.prototype_sources[:, 0], test.episode_ids).any()
    explanation = explainer.explain(test.states[100])
    assert explanation.remainder == 0 and len(explanation.voters) == 3
    first = explanation.voters[0]
    again = explainer.explain(np.stack(explainer.prototype_motion(first)))
    assert again.similarities[first] > 0.9  # the pictures shown are the state that votes


@pytest.mark.parametrize(("game", "least"), [("pong", 18), ("seaquest", 1200)])
def test_the_shipped_experts_play_well(game, least):
    expert, protocol = named_agent(game, "expert"), protocol_for(game, "paper")
    assert returns_of(game, protocol, PlayConfig(episodes=3), expert).mean() >= least


def test_an_explanation_shows_itself_and_takes_raw_frames(pong):
    explainer = px.load_explainer("pong", method="protox-compact")
    from_state = explainer.explain(pong.test.states[90])
    from_frames = explainer.explain(np.stack(pong.test.motion(90)))
    assert from_frames.terms == from_state.terms
    assert from_state._repr_html_().count("<img") >= 4
    assert f"{from_state.logit:.3f}" in repr(from_state)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: px.load_explainer("pnog"), "not shipped.*pong/expert/protox"),
        (lambda: px.load_explainer("pong", agent="mine"), "not shipped"),
        (lambda: px.load_explainer("pong", method="viper"), "no explainer .viper.*protox-compact"),
        (lambda: px.load_explainer("no/such/run"), "does not exist"),
        (lambda: px.load_demos("pong", split="dev"), "'train', 'val' or 'test'"),
        (lambda: px.load_demos("pong", size=64), "no reading options"),
        (lambda: px.load_demos({}, sise=64), "no option 'sise'"),
    ],
)
def test_a_wrong_name_says_what_there_is(call, message):
    with pytest.raises(px.ProtoxError, match=message):
        call()
