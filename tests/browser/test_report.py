"""The report, opened in Chromium with no network."""

from dataclasses import replace

import numpy as np
import pytest
from toy import toy_demos

from protox_lib.demos.splits import split
from protox_lib.demos.view import StateView
from protox_lib.encoders.kinds import untrained_encoder
from protox_lib.evaluation.results import Row
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.protox.training import fit_protox
from protox_lib.viz.report import write_report

AWKWARD = '<b>&"</script><!--'
SECTIONS = ["verdict", "gallery", "player", "importance", "tsne", "confusion", "disagreements"]
ROWS = [
    Row("run", "toy", "ours", "perturbed", method, "", metric, value, low, high, 150, (0,), "quick")
    for method, metric, value, low, high in [
        ("protox", "unseen_fidelity", 0.8, 0.75, 0.85),
        ("majority", "unseen_fidelity", 0.4, None, None),
        ("lookup", "seen_share", 0.25, None, None),
    ]
]


def open_report(visit, path, **options):
    """Open it, and check what must hold for every report."""
    opened = visit(path, **options)
    page = opened.page
    assert page.eval_on_selector_all("section", "all => all.map(one => one.id)") == SECTIONS
    assert page.locator('[data-part="waiting"]').count() == 0
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    assert not {"nan", "nan%", "undefined", "null"} & set(page.inner_text("main").lower().split())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert opened.console_errors == opened.outside_requests == []
    return page


@pytest.fixture(scope="module")
def test_set(toy_splits):
    """The expert's labels are shifted at some steps, so that there are sure to be disagreements."""
    test = toy_splits.test.subset(slice(80))
    actions = (test.actions + (np.arange(80) % 7 == 0)) % 3
    return replace(test, actions=actions, action_names=(AWKWARD, "MIDDLE", "LOW" * 15))


@pytest.fixture(scope="module")
def report(tmp_path_factory, toy_explainer, test_set):
    path = tmp_path_factory.mktemp("report") / "report.html"
    explainer = replace(toy_explainer, name=AWKWARD, action_names=test_set.action_names)
    write_report(path, explainer, test_set, ROWS, notes=[f"{AWKWARD}.npz is odd"], method="protox")
    return path


def test_the_report_opens_on_its_verdict(visit, report):
    verdict = open_report(visit, report).locator(".verdict")
    assert verdict.bounding_box()["y"] < 300
    for words in "Use it with care", "80.0% (75.0% to 85.0%)", "40.0%", "25.0% of the test states":
        assert words in verdict.inner_text()


def test_names_and_notes_stay_text(visit, report):
    page = open_report(visit, report)
    assert page.title() == page.inner_text("h1") == f"ProtoX report: {AWKWARD}"
    assert page.inner_text(".notes") == f"{AWKWARD}.npz is odd"
    for section in "gallery", "player", "tsne", "confusion", "disagreements":
        assert AWKWARD in page.inner_text(f"#{section}")


def test_the_confusion_matrix_and_the_player_follow_the_data(
    visit, report, toy_explainer, test_set
):
    page, predicted = open_report(visit, report), toy_explainer.predict(test_set.states)
    cells = [int(text) for text in page.locator("#confusion td").all_inner_texts()]
    assert cells == np.bincount(3 * test_set.actions + predicted, minlength=9).tolist()
    page.get_by_role("button", name="Next disagreement").click()
    first = 1 + np.flatnonzero((predicted != test_set.actions)[1:])[0]
    assert page.get_by_role("slider", name="Step").input_value() == str(first)


def test_it_fits_a_phone_in_dark_mode(visit, report):
    page = open_report(visit, report, color_scheme="dark", viewport={"width": 360, "height": 700})
    page.get_by_text("All results").click()
    too_wide = "all => all.filter(panel => panel.scrollWidth > panel.clientWidth).length"
    assert page.eval_on_selector_all("html, .px-panel", too_wide) == 0

    def style(selector, name):
        return page.eval_on_selector(selector, f"node => getComputedStyle(node).{name}")

    def brightness(colour):
        return np.mean([int(level) for level in colour[4:-1].split(",")])

    assert brightness(style("html", "backgroundColor")) < 50
    assert brightness(style("#player button", "color")) > 200
    assert style("#player img", "imageRendering") == "pixelated"


@pytest.mark.parametrize(
    ("view", "actions", "steps"),
    [
        (StateView(size=16, depth=1), 2, 1),
        (StateView(crop=(3, 0, 5, 1), size=21, colour=True, depth=6), 18, 30),
    ],
    ids=["one step and no disagreement", "colour and 18 actions"],
)
def test_unusual_tasks_get_a_whole_report(visit, tmp_path, toy_config, view, actions, steps):
    demos = toy_demos(episodes=4, view=view)
    names = tuple(str(action) for action in range(actions))
    train, val, test = split(replace(demos, actions=demos.times % actions, action_names=names))
    config = replace(toy_config, prototypes_per_action=1, epochs=1, last_layer_epochs=1)
    model, sources = fit_protox(untrained_encoder(train, 4, seed=0), train, val, config, seed=0)
    explainer = PrototypePolicy.from_training(model, sources, train, val)
    test = test.subset(slice(steps))
    if steps == 1:
        test = replace(test, actions=explainer.predict(test.states))
    write_report(tmp_path / "report.html", explainer, test, [])

    page = open_report(visit, tmp_path / "report.html", viewport={"width": 360, "height": 700})
    assert "Cannot tell" in page.inner_text(".verdict")
    assert page.locator("#player .px-bars > div").count() == actions
    assert ("There are none" in page.inner_text("#disagreements")) == (steps == 1)
