"""Flappy Bird, the stable-retro adapter, random play, and every label against the pixels."""

import subprocess
import sys

import numpy as np
import pytest
from processes import TINY

import protox_lib as px
from protox_lib.agents.play import play_together
from protox_lib.demos.replayer import replay, replay_episode
from protox_lib.games.catalogue import make_game
from protox_lib.games.retro import RetroGame, Sonic
from protox_lib.pipeline import get_preset
from protox_lib.pipeline.runs import RunOptions, run_game
from protox_lib.probing.labels import ABSENT, buckets, positions
from protox_lib.probing.play import RANDOM, RandomPlayer, frame_view, record_random
from protox_lib.runtime.devices import CPU
from protox_lib.viz.probing import with_labels

NEEDS = {"flappy": "flappy_bird_gymnasium", "mario": "gym_super_mario_bros"}
# A colour that only the object has, within some rows and columns, and how far its middle may be
# from the label, in pixels.
OBJECTS = [
    ("flappy-bird", "bird_y", (252, 56, 0), np.s_[:400, :], 16),  # the beak, which turns
    ("flappy-bird-night", "bird_y", (250, 250, 250), np.s_[:300, 57:100], 14),  # the eye
    ("flappy-bird", "pipe_x", (84, 56, 71), np.s_[:1, :], 2),  # the outline, on the top row
    ("pong", "player_y", (92, 186, 92), np.s_[34:194, :], 4),
    ("pong", "opponent_y", (213, 130, 74), np.s_[34:194, :], 8),
    ("pong", "ball_x", (236, 236, 236), np.s_[34:194, :], 1),
    ("pong", "ball_y", (236, 236, 236), np.s_[34:194, :], 2),
    ("seaquest", "player_x", (187, 187, 53), np.s_[40:160, :], 2),
    ("seaquest", "player_y", (187, 187, 53), np.s_[40:160, :], 2),
    ("mario-1-1", "player_y", (248, 56, 0), np.s_[42:, :], 8),
    ("mario-2-1", "player_y", (248, 56, 0), np.s_[42:, :], 8),
]


def random_play(game, steps=1):
    if module := NEEDS.get(game.split("-")[0]):
        pytest.importorskip(module)
    return replay(record_random(game, steps, 16, seed=3), frame_view(16))


@pytest.mark.parametrize(("game", "variable", "colour", "region", "within"), OBJECTS)
def test_a_label_is_where_its_object_is_drawn(game, variable, colour, region, within):
    demos, errors, labels = random_play(game), [], []
    axis = "yx".index(variable[-1])
    for step, share in enumerate(positions(demos, variable)):
        picture = demos.picture(step)
        mask = np.zeros(picture.shape[:2], bool)
        mask[region] = (picture[region] == colour).all(axis=2)
        if game == "seaquest":  # the missile has the same colour, and is one pixel high
            mask &= mask.sum(axis=0) > 1
        found = np.nonzero(mask)[axis]
        if variable == "pipe_x":  # both sides of the first pipe
            found = found[:4] if share < 0.9 else []
        if len(found) and not np.isnan(share):
            labels.append(share * picture.shape[axis])
            errors.append(abs((found.min() + found.max() + 1) / 2 - labels[-1]))
    assert len(errors) > 20 and np.ptp(labels) > 3 * within
    assert np.quantile(errors, 0.9) <= within + 1e-3  # labels are float32


def test_an_object_off_screen_has_no_bucket_and_no_line():
    demos = random_play("flappy-bird")
    assert buckets(demos, "pipe_x")[[0, 7, 20]].tolist() == [ABSENT, 15, 13]  # 314 - 4t of 288
    for step, lines in (0, 1), (20, 2):
        drawn = (with_labels(demos, step) != demos.picture(step)).any(axis=2)
        assert sum((drawn.mean(axis=axis) > 0.4).any() for axis in (0, 1)) == lines


def test_flappy_bird_replays_an_episode_alone_and_night_changes_only_colours():
    pytest.importorskip("flappy_bird_gymnasium")
    day, night = (record_random(f"flappy-bird{look}", 200, 16, seed=1) for look in ("", "-night"))
    assert np.concatenate([e.executed for e in day.episodes]).mean() == pytest.approx(0.1, abs=0.06)
    truths = [
        [g.true_state() for g in replay_episode(make_game(r.game), r.episodes[-1], r.emulator)]
        for r in (day, night)
    ]
    np.testing.assert_equal(*truths)
    assert day.episodes[-1].checksums[0] != night.episodes[-1].checksums[0]


def airstriker():
    pytest.importorskip("stable_retro")
    return RetroGame("airstriker", "Airstriker-Genesis-v0", "Level1", [["LEFT"], ["RIGHT", "B"]])


def test_the_retro_adapter_plays_one_life_and_replays_it():
    game = airstriker()
    [episode] = play_together([game], RandomPlayer((0.5, 0.5)), RANDOM, [0], max_steps=2000)
    assert game.action_names == ("LEFT", "RIGHT+B") and game.frame().shape == (224, 320, 3)
    assert 50 < len(episode.executed) < 2000
    again = airstriker()  # which takes the one emulator
    assert sum(1 for _ in replay_episode(again, episode, game.emulator)) == len(episode.executed)
    with pytest.raises(px.ProtoxError, match="one game at a time"):
        game.step(0)


def test_the_retro_adapter_presses_the_buttons_that_it_names():
    game, columns = airstriker(), []
    for action in 0, 1:
        game.reset(0)
        for _ in range(60):
            game.step(action)
        columns.append(game.frame()[150:205].astype(int).sum(axis=(0, 2)).argmax())
    assert columns[0] < 100 and columns[1] > 220


def test_a_whole_run_needs_only_one_emulator(tmp_path, monkeypatch):
    pytest.importorskip("stable_retro")
    rom = "Airstriker-Genesis-v0", "Level1", [["LEFT"], ["RIGHT", "B"]]
    monkeypatch.setattr(Sonic, "__init__", lambda game, name: RetroGame.__init__(game, name, *rom))
    monkeypatch.setattr(Sonic, "true_state", RetroGame.true_state)
    monkeypatch.setattr(Sonic, "find_objects", staticmethod(RetroGame.find_objects))
    (tmp_path / "pilot.py").write_text("def act(screen):\n    return int(screen.sum()) // 8 % 2\n")
    small = {"record.steps": 120, "record.max_episode_steps": 40, "extra.steps": 1}
    preset = get_preset(
        "quick", TINY | small | {"extra.max_episode_steps": 20, "play.max_steps": 20}
    )
    options = RunOptions(tmp_path / "run", preset, CPU, allow_weak=True)
    rows = run_game("sonic-act-1", options, agent=f"{tmp_path}/pilot.py:act", view=frame_view(32))
    assert ("precedents", "return", 2) in {(row.method, row.metric, row.n) for row in rows}
    assert px.load_demos(options.out).picture(100).shape == (224, 320, 3)


def test_sonic_without_its_rom_says_how_to_add_it():
    retro = pytest.importorskip("stable_retro")
    if retro.data.get_file_path("SonicTheHedgehog-Genesis-v0", "rom.md"):
        pytest.skip("the ROM is here")
    assert {"GreenHillZone.Act1", "GreenHillZone.Act2"} <= set(
        retro.data.list_states("SonicTheHedgehog-Genesis-v0")
    )
    with pytest.raises(px.ProtoxError, match="stable_retro.import"):
        make_game("sonic-act-2")


def test_flappy_bird_opens_quietly_beside_an_older_setuptools(tmp_path):
    pytest.importorskip("flappy_bird_gymnasium")
    (tmp_path / "pkg_resources.py").write_text(
        "import warnings\nwarnings.warn('pkg_resources is deprecated as an API')\nraise ImportError"
    )
    code = "from protox_lib.games.flappy_bird import FlappyBird; FlappyBird('flappy-bird')"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
