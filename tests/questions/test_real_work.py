"""Memories, kept recordings, views, cut games and saved figures."""

from dataclasses import replace

import ale_py
import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from processes import TINY, tiny
from questions.signals import Signals, by_left, by_right, echo
from questions.test_game_questions import protox

import protox_lib as px
from protox_lib import viz
from protox_lib.agents import AgentOptions, play_together
from protox_lib.demos import Protocol, StateView
from protox_lib.evaluation import select
from protox_lib.explain import contrast, importance_map
from protox_lib.games import make_game
from protox_lib.importers.agents import load_agent
from protox_lib.pipeline.record_env import record_env
from protox_lib.questions import watch

gym.register_envs(ale_py)
QUIET = Protocol("quiet")
SMALL = TINY | {"record.steps": 300, "record.max_episode_steps": 20, "extra.steps": 60}
OPTIONS = {"size": 32, "depth": 1, "settings": SMALL, "methods": "precedents", "random_share": 0}
COUNTS = """
def begin():
    steps = []
    def act(screen):
        steps.append(0)
        return len(steps) // 7 % 3
    return act
"""


def test_each_episode_has_a_memory_of_its_own(tmp_path):
    (tmp_path / "counts.py").write_text(COUNTS)
    spec, games = f"{tmp_path}/counts.py:begin", [make_game("pong"), make_game("pong")]
    agent = load_agent(spec, "pong", AgentOptions(memory=True))
    for episode in play_together(games, agent, QUIET, [0, 1], max_steps=20):
        assert episode.labels.tolist() == [step // 7 % 3 for step in range(1, 21)]
    with pytest.raises(px.ProtoxError, match="--agent-memory"):
        load_agent(spec, "pong")


class Frames(Signals):
    observation_space = gym.spaces.Box(0, 255, (1, 36, 36), np.uint8)
    action_space = gym.spaces.Discrete(6)


@pytest.mark.parametrize("kind", ["RecurrentPPO", "QRDQN"])
def test_sb3_contribs_agents_score_as_they_do_in_their_own_library(kind, tmp_path):
    contrib = pytest.importorskip("sb3_contrib")
    network = {"features_extractor_kwargs": {"features_dim": 16}}
    if kind == "QRDQN":
        network |= {"n_quantiles": 5}
        model = contrib.QRDQN("CnnPolicy", Frames(), buffer_size=9, policy_kwargs=network, seed=0)
    else:
        network |= {"lstm_hidden_size": 8}
        model = contrib.RecurrentPPO("CnnLstmPolicy", Frames(), policy_kwargs=network, seed=0)
    model.save(tmp_path / "agent.zip")
    agent, memory = load_agent(tmp_path / "agent.zip", "pong"), None
    for moment in list(watch(make_game("pong"), agent, QUIET, seed=0, steps=12))[2:]:  # after FIRE
        seen = torch.tensor(moment.seen[None], device=model.device)
        with torch.no_grad():
            if kind == "QRDQN":
                scores = model.policy.quantile_net(seen).mean(dim=1)
            else:
                memory = memory or (seen.new_zeros(1, 1, 8).float(),) * 2
                found, memory = model.policy.get_distribution(seen, memory, memory[0].new_zeros(1))
                scores = found.distribution.logits
        gaps = moment.scores - scores[0].cpu().numpy()
        assert np.ptp(gaps) < 1e-3 * np.ptp(moment.scores)
    again = moment.ask([lambda still, _: still.painted(np.copy)])
    assert again[0] == pytest.approx(moment.scores)


def test_flax_weights_are_named(tmp_path):
    (tmp_path / "ppo.cleanrl_model").write_bytes(b"\x81\xa6params\x81\xa6Conv_0\x82\xa6kernel\xc7")
    with pytest.raises(px.ProtoxError, match="Flax"):
        load_agent(tmp_path / "ppo.cleanrl_model", "pong")


def test_explain_agent_keeps_its_recording_and_resumes_only_with_the_same_agent(tmp_path, capsys):
    env = Signals()
    px.explain_agent(env, by_left, tmp_path, **OPTIONS)
    assert "mean return is 60.0" in capsys.readouterr().out  # of whole games, not of 20 steps
    demos, test = px.load_demos(tmp_path), px.load_demos(tmp_path, "test")
    assert len(demos) == 300 and set(demos.rewards) == {1} and set(demos.lives) == {3}
    for step in range(len(test)):
        np.testing.assert_array_equal(test.agent_input(step), test.picture(step))
        assert (
            by_left(test.agent_input(step))
            == test.actions[step]
            == (test.states[step, 0, 5, 5] > 99)
        )

    rows, env.steps = px.load_results(tmp_path), 0
    px.explain_agent(env, by_left, tmp_path, **OPTIONS)
    assert env.steps == 0 and px.load_results(tmp_path) == rows
    with pytest.raises(px.ProtoxError, match="holds a run of"):
        px.explain_agent(env, by_right, tmp_path, **OPTIONS)
    assert (px.load_demos(tmp_path).actions == demos.actions).all()


def test_a_cut_game_and_a_long_memory_are_said_plainly(tmp_path, capsys):
    px.explain_agent(Signals(length=500), echo(3), tmp_path, memory=True, **OPTIONS)
    for text in capsys.readouterr().out, (tmp_path / "report.html").read_text():
        assert "games were cut at 80 steps" in text and "memory outruns" in text


def test_an_observation_of_several_parts_is_kept():
    def parts(screen):
        return {"lamp": by_left(screen), "rest": (screen[0, :2, 0], "words")}

    env = gym.wrappers.TransformObservation(Signals(), parts, None)
    demos = record_env(env, lambda seen: seen["lamp"], steps=20)[0]
    np.testing.assert_equal(demos.agent_input(7), parts(demos.picture(7)))


def test_run_takes_a_view_and_checks_the_explainer_against_the_agent(tmp_path):
    view, small = ["--crop=34,16,0,0", "--size=40", "--colour"], tiny(record__steps=450)
    protox("run", "pong", "--methods=precedents-demos", "--out", tmp_path, *view, *small)
    explainer, test = px.load_explainer(tmp_path), px.load_demos(tmp_path, "test")
    assert explainer.view == test.view == StateView((34, 16, 0, 0), 40, True)
    ball = select(px.load_results(tmp_path), metric="reliance/ball", variant="")
    assert {row.method for row in ball} == {"expert", "precedents"}
    assert 'id="reliance"' in (tmp_path / "report.html").read_text()


def test_states_of_another_view_are_refused(toy_explainer, toy_splits):
    test = toy_splits.test
    other = replace(test, view=StateView((4, 0, 0, 0), 32), pictures=test.frame_picture).states
    for use in (
        lambda: toy_explainer.predict(other),
        lambda: toy_explainer.predict(other[:8][::2]),
        lambda: toy_explainer.explain(other[0]),
        lambda: importance_map(toy_explainer, other[0], 0),
    ):
        with pytest.raises(px.ProtoxError, match=r"made with StateView\(crop=\(4"):
            use()
    assert len(toy_explainer.predict(np.asarray(other[:8]))) == 8
    assert isinstance(other[0].mean(), float)


def test_a_rival_action_has_a_name(toy_explainer, toy_splits):
    explanation = toy_explainer.explain(toy_splits.test.states[0], action="HIGH")
    assert contrast(explanation, "LOW") == contrast(explanation, 2)
    with pytest.raises(px.ProtoxError, match="MIDDLE"):
        contrast(explanation, "SIDEWAYS")


def test_explanations_maps_and_clips_are_saved(toy_explainer, toy_precedents, toy_splits, tmp_path):
    test = toy_splits.test
    state, picture = test.states[0], test.picture(0)
    figures = {
        "sum.png": px.Explainer(**vars(toy_explainer)).explain(state),
        "vote.pdf": px.Explainer(**vars(toy_precedents)).explain(state),
        "map.gif": viz.importance_explorer(toy_explainer, state, picture, 0, windows=[16]),
        "play.gif": viz.episode_player(toy_explainer, test, steps=5),
        "play.png": viz.episode_player(toy_explainer, test, steps=2),
        "dots.png": viz.small_maps({"$a_": np.eye(2)}, test.subset([0, 50])),
    }
    for name, figure in figures.items():
        figure.save(tmp_path / name)
        start = {"png": b"\x89PNG", "pdf": b"%PDF", "gif": b"GIF8"}[name[-3:]]
        assert (tmp_path / name).read_bytes().startswith(start)
    with Image.open(tmp_path / "play.gif") as film:
        assert film.n_frames == 5
    with pytest.raises(px.ProtoxError, match=r"\.png, \.pdf or \.gif"):
        figures["sum.png"].save(tmp_path / "figure.bmp")
