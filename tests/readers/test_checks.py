"""Faults that only the pictures show, and good play that must not be taken for them."""

from dataclasses import replace

import numpy as np
import pytest
from readers.play import SMALL, Play, assert_reads_as, make_play

from protox_lib.games import Catch
from protox_lib.importers.recordings import read_demos
from protox_lib.runtime.errors import ProtoxError

PLAY = make_play(lengths=(50, 40, 40))


def catching(episodes, seed=0):
    """An agent follows the ball, and its paddle moves in the next frame."""
    game, rows = Catch(), []
    for episode in range(episodes):
        game.reset(100 * seed + episode)
        over = False
        while not over:
            action = [0, 2, 1][np.sign(game.ball - game.paddle)]
            rows.append((game.frame(), action, episode))
            over = game.step(action)[1]
    return Play(*map(np.array, zip(*rows, strict=True)))


@pytest.mark.parametrize("episodes", [1, 3, 12])
@pytest.mark.parametrize("seed", range(4))
def test_good_play_passes(episodes, seed):
    play = catching(episodes, seed)
    assert_reads_as(play.arrays(), play)


def test_late_actions_are_refused_until_the_user_says():
    play = catching(6)
    late = replace(play, actions=np.where(play.starts, 1, np.roll(play.actions, 1)))
    with pytest.raises(ProtoxError, match="motion before.*--action-shift 1.*--action-shift 0"):
        read_demos(late.arrays())
    acted = Play(*(x[~play.ends] for x in (play.frames, play.actions, play.ids)))
    assert_reads_as(late.arrays(), acted, replace(SMALL, action_shift=1))
    assert_reads_as(late.arrays(), late, replace(SMALL, action_shift=0))


def test_an_opening_zero_may_be_a_filler_but_a_serve_or_a_wait_is_not():
    play = replace(PLAY, actions=np.where(PLAY.starts, 0, np.arange(130) % 2 + 1))
    with pytest.raises(ProtoxError, match="filler.*--action-shift"):
        read_demos(play.arrays())
    assert_reads_as(play.arrays(actions=np.array(["fire", "left", "right"])[play.actions]), play)
    play.actions[np.roll(PLAY.starts, 1)] = 0
    assert_reads_as(play.arrays(), play)


@pytest.mark.parametrize(
    ("order", "sign"),
    [
        (np.random.default_rng(0).permutation(130), "shuffled"),
        (np.arange(120).reshape(3, 40).T.ravel(), "parallel"),
        (np.argsort(PLAY.actions, kind="stable"), "sorted by action"),
    ],
)
def test_steps_out_of_order_are_not_stacked(order, sign):
    play = Play(PLAY.frames[order], PLAY.actions[order], 0 * order)
    with pytest.raises(ProtoxError, match=f"{sign}.*--depth 1.*--order rows"):
        read_demos(play.arrays())
    assert_reads_as(play.arrays(), play, replace(SMALL, depth=1))
    assert_reads_as(play.arrays(), play, replace(SMALL, order="rows"))


@pytest.mark.parametrize("depth", [1, 4])
def test_the_row_before_a_late_reset_is_left_out(depth):
    after, stacks = np.flatnonzero(PLAY.starts)[1:], PLAY.stacked(depth)
    finals = np.concatenate([stacks[after - 1, 1:], PLAY.frames[after - 2, None]], axis=1)
    arrays = {
        "obs": np.insert(stacks, after, finals, axis=0),
        "actions": np.insert(PLAY.actions, after, 3),
        "dones": np.insert(PLAY.ends, after, False),
    }
    assert len(assert_reads_as(arrays, PLAY).action_counts) == 3
    assert read_demos(arrays, replace(SMALL, order="rows"))[1].steps == 132
