"""The lists of jobs, the tuned presets, and the tables and figures made from their rows."""

import re
from dataclasses import replace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from toy import toy_demos

import protox_lib as px
from protox_lib.encoders.feeding import Examples
from protox_lib.encoders.pretraining import pretrain
from protox_lib.evaluation.results import Row, select
from protox_lib.pipeline.presets import (
    BOOK,
    PAPER,
    RESNET_HEAD,
    RESNET_PRETRAINING,
    changed,
    get_preset,
)
from protox_lib.pipeline.tuning import TUNED, tuned, with_resnet
from protox_lib.studies.jobs import jobs_of
from protox_lib.studies.variants import ABLATIONS, CHANGES, COUNTS, teraflops
from protox_lib.viz import budget_curve, count_curves, games_table, seed_dots


def row(value, **labels):
    labels = {"game": "pong", "method": "protox", "variant": "", "seeds": (0,), **labels}
    labels.setdefault("metric", "fidelity")
    fixed = {"study": "s", "agent": "expert", "protocol": "paper", "preset": "book", "n": 100}
    return Row(**fixed, **labels, value=value, low=value - 0.01, high=value + 0.02)


def test_every_shipped_row_has_a_job_and_every_job_its_rows():
    shipped = {(r.study, r.game, r.seeds) for r in px.load_results()}
    assert shipped == {(job.study, job.game, (job.seed,)) for job in jobs_of(None)}


def test_a_wrong_study_or_game_lists_the_right_ones():
    assert {job.game for job in jobs_of("scoreboard", "seaquest")} == {"seaquest"}
    with pytest.raises(px.ProtoxError, match="scoreboard"):
        jobs_of("scorebored")
    with pytest.raises(px.ProtoxError, match="mario-1-1"):
        jobs_of("ablation", "pong")


@pytest.mark.parametrize("recording", TUNED)
def test_tuning_changes_the_book_preset_alone_and_treats_the_rivals_alike(recording):
    found = tuned(BOOK, *recording)
    assert found != BOOK and found.name == "book" and found.record == BOOK.record
    assert found.cloning.repeat_power == found.compact.repeat_power
    assert tuned(PAPER, *recording) == PAPER


@pytest.mark.parametrize("recording", TUNED)
def test_a_setting_goes_on_top_of_the_tuning_even_if_it_is_the_presets_own_value(recording):
    own = tuned(BOOK, *recording)
    for epochs in 5, BOOK.pretrain.epochs:
        found = tuned(get_preset("book", {"pretrain.epochs": epochs}), *recording)
        config = replace(own.pretrain, epochs=epochs)
        name = "book" if epochs == own.pretrain.epochs else "book (changed)"
        assert found == replace(own, name=name, pretrain=config)
    assert tuned(get_preset("book", {"pretrain.epochs": own.pretrain.epochs}), *recording) == own


def test_every_variant_changes_something_else():
    variants = (ABLATIONS | COUNTS).values()
    configs = [(each.method, *changed(BOOK, each.settings).configs().values()) for each in variants]
    assert len(set(configs)) == len(configs) - 1  # 50 an action is the complete model


def test_every_change_to_pretraining_is_one():
    configs = {changed(BOOK, variant.settings).pretrain for variant in CHANGES.values()}
    assert len(configs - {replace(BOOK.pretrain, epochs=3)}) == len(CHANGES)


def test_the_resnet_comes_with_its_own_training_and_keeps_a_users_settings():
    found = with_resnet(BOOK, "pong")
    assert (found.name, found.pretrain, found.protox) == ("book", RESNET_PRETRAINING, RESNET_HEAD)
    assert with_resnet(get_preset("book", {"pretrain.epochs": 2}), "pong").pretrain.epochs == 2
    assert with_resnet(PAPER, "pong") == PAPER


def test_the_work_of_a_few_updates_scales_up_to_that_of_the_whole_run():
    demos, config = toy_demos(6, 60), replace(BOOK.pretrain, width=2, batch_size=64, epochs=2)
    with FlopCounterMode(display=False) as counter:
        pretrain(demos, config, seed=0)
    assert teraflops(demos, config) == pytest.approx(counter.get_total_flops() / 1e12)


def test_the_budget_curve_joins_only_the_numbers_of_epochs():
    found = {"12 epochs": (8, 0.8), "3 epochs": (2, 0.7), "Adam": (1, 0.6), "ResNet-18": (40, 0.5)}
    rows = [row(work, variant=name, metric="teraflops") for name, (work, _) in found.items()]
    rows += [
        row(share, variant=name, metric="unseen_fidelity") for name, (_, share) in found.items()
    ]
    figure = budget_curve(rows, {"control": 0.4})
    assert [(line.x, line.y) for line in figure.data] == [((2, 8), (0.7, 0.8)), ((40,), (0.5,))]
    assert figure.layout.shapes[0].y0 == 0.4


def test_a_repeat_weighs_its_count_to_the_given_power():
    demos = toy_demos().subset([5, 5, 5, 5, 9])
    for power, ratio in (1, 4), (0.5, 2), (0, 1):
        weights = Examples.of(demos, torch.device("cpu"), power).weights
        assert weights[0] / weights[1] == pytest.approx(ratio)
        assert weights.mean() == pytest.approx(1)


def test_a_cell_has_the_mean_and_range_of_its_seeds_and_the_published_figure():
    rows = [row(0.7, seeds=(2,)), row(0.5), row(0.4, seeds=(1,)), row(0.9, game="<b>")]
    html = games_table(rows, "fidelity", {"protox": {"pong": 0.84}}).html
    text = " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S).split())
    assert "53.3% 52.3% to 55.3% 3 seeds: 40.0%–70.0% published: 84.0% 90.0%" in text
    assert "&lt;b&gt;" in text
    with pytest.raises(px.ProtoxError, match="Select one study"):
        games_table([row(0.5), row(0.6)], "fidelity")
    with pytest.raises(px.ProtoxError, match="no 'gmae'"):
        select(rows, gmae="pong")


def test_figures_put_each_value_at_its_variant():
    rows = [row(0.8, variant="many"), row(0.6, variant="few")]
    rows += [
        row(70, variant="many", metric="prototypes"),
        row(7, variant="few", metric="prototypes"),
    ]
    curve = count_curves(rows, "fidelity").data[1]
    assert (curve.x, curve.y) == ((7, 70), (0.6, 0.8))
    dots = seed_dots(rows, "fidelity")
    assert dots.layout.yaxis.ticktext == ("many", "few")
    assert (dots.data[0].x, dots.data[0].y) == ((0.8, 0.6), pytest.approx((0, 1)))


def test_a_figure_refuses_to_mix_games_and_gives_a_return_no_percent_sign():
    metrics = "teraflops", "unseen_fidelity", "prototypes"
    rows = [row(0.5, game=game, variant="3 epochs", metric=m) for game in "ab" for m in metrics]
    for draw in lambda: budget_curve(rows, {}), lambda: count_curves(rows, "unseen_fidelity"):
        with pytest.raises(px.ProtoxError, match="Select one study, game"):
            draw()
    assert seed_dots([row(20, metric="return")], "return").layout.xaxis.tickformat is None
