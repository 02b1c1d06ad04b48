"""Pictures, tables, figures and the verdict. The explorers' behaviour is tested in a browser."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from toy import toy_demos

from protox_lib.demos.demonstrations import as_picture
from protox_lib.demos.view import StateView
from protox_lib.evaluation.results import Row
from protox_lib.evaluation.verdict import judge
from protox_lib.explain.embedding import tsne_map
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz import figures, metric_bars
from protox_lib.viz.colours import action_colour
from protox_lib.viz.explanation import explanation_html
from protox_lib.viz.gallery import prototype_gallery
from protox_lib.viz.images import data_uri
from protox_lib.viz.pictures import heat_on_picture, overlay, picture_row, with_trails
from protox_lib.viz.player import episode_player
from protox_lib.viz.report import worst_disagreements
from protox_lib.viz.tables import results_table
from protox_lib.viz.tsne import tsne_explorer


def row(method, value, *, metric="unseen_fidelity", margin=0.02, n=500, **fields):
    low, high = (None, None) if margin is None else (value - margin, value + margin)
    made = Row(
        "run", "toy", "ours", "perturbed", method, "", metric, value, low, high, n, (7,), "quick"
    )
    return replace(made, **fields)


def text_of(piece):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", piece.html, flags=re.S).split())


def decode(uri):
    return np.array(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))


def ball_frames(columns):
    frames = np.full((len(columns), 64, 64, 3), 90, np.uint8)
    for frame, column in zip(frames, columns, strict=True):
        frame[30:32, column : column + 2] = 240
    return frames


def coloured(picture):
    return picture[..., 0] != picture[..., 2]


def test_the_printed_sum_is_the_explanations(toy_explainer, toy_splits):
    explanation = toy_explainer.explain(toy_splits.test.states[9], top=2)
    text = text_of(explanation_html(toy_explainer, explanation)).replace("−", "-")
    the_sum = text[text.index("adds up") : text.index("The highest")]
    *parts, logit = map(float, re.findall(r"-?\d+\.\d{3}", the_sum))
    expected = [term.evidence for term in explanation.terms] + [explanation.remainder]
    assert parts == pytest.approx(expected, abs=5e-4)
    assert logit == pytest.approx(explanation.logit, abs=5e-4)


def test_each_card_shows_its_own_prototype(toy_explainer, toy_splits):
    explanation = toy_explainer.explain(toy_splits.test.states[9])
    html = explanation_html(toy_explainer, explanation).html
    cards = re.findall(r'src="([^"]+)" alt="Prototype (\d+)', html)
    assert [int(k) for _, k in cards] == [term.prototype for term in explanation.terms]
    for uri, k in cards:  # trails are dimmer than the block itself
        assert np.array_equal(decode(uri) == 240, toy_explainer.prototype_picture(int(k)) == 240)


def test_an_explanation_says_when_it_is_unfamiliar_or_not_the_choice(toy_explainer, toy_splits):
    state = toy_splits.test.states[9]
    chosen = replace(toy_explainer.explain(state), unfamiliar=False)
    other = replace(toy_explainer.explain(state, action=(chosen.action + 1) % 3), unfamiliar=True)
    plain, warned = (text_of(explanation_html(toy_explainer, e)) for e in (chosen, other))
    assert "Unfamiliar" in warned and "Unfamiliar" not in plain
    assert f"chooses {toy_explainer.action_names[chosen.action]} instead" in warned


@pytest.mark.parametrize("columns", [[10, 40], [10, 10, 10, 40], range(0, 60, 3)])
def test_an_overlay_keeps_every_position_of_a_ball(columns):
    frames = ball_frames(columns)
    assert np.array_equal(overlay(frames), frames.max(axis=0))


def test_trails_fade_with_age_and_leave_the_newest_frame_alone():
    view, frames = StateView(crop=(16, 0, 0, 16), size=48), ball_frames([4, 14, 24, 34])
    state = np.concatenate([view.shrink(frame) for frame in frames])
    picture = with_trails(frames[-1], state, view)
    oldest, older, old, newest = picture[30, [4, 14, 24, 34], 0]
    assert 90 < oldest < older < old < newest == 240
    assert (picture != frames[-1]).any(axis=-1).sum() == 3 * 4


def test_a_scrolling_screen_gets_no_trails():
    state = np.random.default_rng(0).integers(256, size=(4, 32, 32), dtype=np.uint8)
    picture = as_picture(state[-1:])
    assert np.array_equal(with_trails(picture, state, StateView(size=32)), picture)


def test_heat_lands_on_the_object_despite_the_crop():
    view = StateView(crop=(40, 2, 22, 10), size=32)
    picture = np.zeros((170, 96, 3), np.uint8)
    picture[80:88, 50:54] = 200
    drawn = heat_on_picture(picture, view.shrink(picture)[0].astype(float), view)
    assert np.array_equal(coloured(drawn), picture[..., 0] > 0)


def test_a_states_own_frame_is_not_cropped_twice():
    view = StateView(crop=(16, 0, 0, 0), size=32, depth=1)
    original = np.zeros((32, 32, 3), np.uint8)
    original[20:22, 8:10] = 200
    state = view.shrink(original)
    for picture in original, as_picture(state):
        drawn = heat_on_picture(picture, state[0].astype(float), view, state=state)
        assert np.array_equal(coloured(drawn), picture[..., 0] > 0)


def test_the_percentile_sets_how_much_is_coloured():
    view, picture = StateView(size=20), np.zeros((40, 40), np.uint8)
    heat = np.arange(400.0).reshape(20, 20)
    assert coloured(heat_on_picture(picture, heat, view, percentile=75)).mean() == 0.25
    assert not coloured(heat_on_picture(picture, 0 * heat, view)).any()


def test_game_frames_are_stored_exactly():
    frame = ball_frames([5])[0]
    assert np.array_equal(decode(data_uri(frame)), frame)


def test_a_picture_row_refuses_what_it_cannot_show():
    with pytest.raises(ProtoxError, match=r"\(4, 84, 84\)"):
        picture_row([np.zeros((4, 84, 84), np.uint8)], ["a whole state"])
    with pytest.raises(ProtoxError, match="1 pictures and 2 captions"):
        picture_row([np.zeros((8, 8), np.uint8)], ["a", "b"])


def test_explorers_keep_to_their_size_on_pictures_that_do_not_compress(toy_explainer, toy_splits):
    def noise(frame):
        return np.random.default_rng(frame).integers(256, size=(200, 200, 3), dtype=np.uint8)

    demos = replace(toy_splits.test.subset(slice(40)), pictures=noise)
    tsne = tsne_map(toy_explainer, demos)
    assert len(episode_player(toy_explainer, demos, megabytes=0.2).html) < 0.22e6
    assert len(prototype_gallery(toy_explainer, demos, megabytes=0.2).html) < 0.22e6
    assert len(tsne_explorer(toy_explainer, demos, tsne, megabytes=0.2).html) < 0.22e6


def test_the_player_refuses_a_start_outside_the_data(toy_explainer, toy_splits):
    with pytest.raises(ProtoxError, match="Choose a start"):
        episode_player(toy_explainer, toy_splits.test, start=len(toy_splits.test))


def test_the_table_states_intervals_and_provenance():
    rows = [
        row("majority", 0.4, margin=None),
        row("protox", 0.75),
        row("protox", 31, metric="prototypes", margin=None),
    ]
    text = text_of(results_table(rows, ["unseen_fidelity", "sensitivity", "prototypes"]))
    assert "ProtoX 75.0% 73.0% to 77.0% 31 Most frequent action 40.0% –" in text
    assert "n = 500" in text and "Preset: quick" in text and "seed 7" in text
    assert "Sensitivity" not in text


def test_no_row_hides_another():
    rows = [row("protox", 0.5), row("protox", 0.6, game="pong"), row("protox", 0.7, preset="book")]
    text = text_of(results_table(rows, ["unseen_fidelity"]))
    for line in "(toy, quick) 50.0%", "(pong, quick) 60.0%", "(toy, book) 70.0%":
        assert line in text
    with pytest.raises(ProtoxError, match="Two rows"):
        results_table([row("protox", 0.5), row("protox", 0.6)], ["unseen_fidelity"])


def test_metric_bars_draw_lopsided_and_missing_intervals():
    rows = [row("majority", 0.4, margin=None), row("protox", 0.7, low=0.5, high=0.75)]
    (bars,) = metric_bars(rows, "unseen_fidelity").data
    assert bars.x == (0.7, 0.4)
    assert bars.error_x.array == pytest.approx((0.05, None))
    assert bars.error_x.arrayminus == pytest.approx((0.2, None))


def test_the_confusion_figure_has_the_expert_in_rows(toy_splits):
    (cells,) = figures.confusion(np.full(len(toy_splits.test), 2), toy_splits.test).data
    assert np.array_equal(cells.z, [[0, 0, 1]] * 3)


def test_a_choice_histogram_gives_each_action_its_own_values():
    values, actions = np.array([-9, 8, -7, 6]), np.array([2, 0, 2, 0])
    figure = figures.choice_histogram(values, actions, ["a", "b", "<c>"], "Gap", bin_width=2)
    found = {bars.name: list(bars.x) for bars in figure.data}
    assert found == {"a": [8, 6], "&lt;c&gt;": [-9, -7]}


def test_curves_keep_the_epochs_of_a_quantity_that_is_logged_now_and_then():
    history = [{"loss": 3.0}, {"loss": 2.0, "fidelity": 0.5}, {"loss": 1.0}]
    loss, fidelity = figures.history_curves(history, ["loss", "fidelity"]).data
    assert (loss.y, fidelity.x) == ((3, 2, 1), (2,))
    with pytest.raises(ProtoxError, match="fidelity"):
        figures.history_curves(history, ["fidleity"])


def test_an_action_keeps_its_colour_when_others_are_absent(toy_explainer, toy_splits):
    demos = toy_splits.test.subset(toy_splits.test.actions == 2)
    colour = action_colour(2)
    assert figures.action_bars(demos).data[0].marker.color[2] == colour
    assert set(figures.action_timeline(demos).data[0].marker.line.color) == {colour}
    pair = figures.tsne_pair(tsne_map(toy_explainer, demos, count=10), demos)
    assert [trace.marker.color for trace in pair.data if trace.name == "LOW"] == [colour] * 2
    assert len({action_colour(action) for action in range(18)}) == 18


@pytest.mark.parametrize(
    ("own", "majority", "level", "words"),
    [
        (row("protox", 0.95), 0.4, "good", "closely"),
        (row("protox", 0.91), 0.4, "fair", "with care"),
        (row("protox", 0.99, margin=None), 0.4, "fair", "with care"),
        (row("protox", 0.6), 0.4, "poor", "rough sketch"),
        (row("protox", 0.95), 0.93, "poor", "Do not rely"),
        (row("protox", 0.8, margin=None), 0.77, "poor", "Do not rely"),
        (row("protox", 1.0), 1.0, "unknown", "one action"),
        (row("protox", 1.0, n=12), 0.4, "unknown", "too few"),
        (row("protox", 1.0, metric="fidelity"), 0.4, "unknown", "any unseen state"),
        (row("protox-compact", 1.0), 0.4, "unknown", "any unseen state"),
    ],
)
def test_the_verdict_rests_on_unseen_fidelity_against_guessing(own, majority, level, words):
    verdict = judge([own, row("majority", majority)], "protox")
    assert verdict.level == level and words in verdict.headline


def test_the_verdict_admits_stronger_controls_and_repeated_data():
    rows = [
        row("protox", 0.7),
        row("nearest-neighbour", 0.85),
        row("protox-untrained", 0.69),
        row("lookup", 0.92, metric="seen_share"),
    ]
    reasons = " ".join(judge(rows, "protox").reasons)
    assert "85.0%, better than" in reasons and "69.0%, not clearly different" in reasons
    assert "92.0% of the test states repeat" in reasons and "memory" in reasons


def test_the_worst_disagreements_are_the_most_confident_and_far_apart():
    demos = toy_demos(episodes=2)
    logits = np.eye(3)[demos.actions]
    assert worst_disagreements(logits, demos) == []
    for step, logit in (10, 3), (58, 9), (57, 8), (61, 5):  # 61 is in the next episode
        logits[step, (demos.actions[step] + 1) % 3] = logit
    assert worst_disagreements(logits, demos) == [58, 61, 10]
