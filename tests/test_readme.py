"""Nothing generates the README, so these tests hold it to the library and the shipped results."""

import re
from pathlib import Path

import protox_lib as px
from protox_lib.evaluation.results import select

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")
COLUMNS = {"unseen_fidelity": 100, "sensitivity": 100, "return": 1}  # and what each is scaled by


def test_its_figures_are_the_shipped_ones():
    pong = select(px.load_results(), game="pong", agent="expert", protocol="perturbed")
    (expert,) = select(pong, study="experts", metric="return")
    assert f"own return is {expert.value:.1f} " in README

    rows = select(pong, study="scoreboard", preset="book", seeds=(0,))
    lines = re.findall(r"^\| (.+) \| `([a-z-]+)` \|(.+)\|$", README, re.MULTILINE)
    assert len(lines) == 6
    for words, method, cells in lines:
        own = select(rows, method=method, variant="end-to-end" if method == "resnet-bc" else "")
        for (metric, scale), cell in zip(COLUMNS.items(), cells.split("|"), strict=True):
            figures = [
                f"{scale * row.value:.1f} [{scale * row.low:.1f}, {scale * row.high:.1f}]"
                for row in select(own, metric=metric)
            ]
            assert cell.strip() == "".join(figures), (method, metric)
        for count in re.findall(r"(\d+) prototypes", words):
            assert [row.value for row in select(own, metric="prototypes")] == [int(count)]


def test_its_probe_figures_are_the_shipped_ones():
    rows = select(px.load_results(), game="flappy-bird", variant="", metric="probe_accuracy/bird_y")
    seeds = [100 * row.value for row in select(rows, method="multi-head")]
    assert f"{sum(seeds) / 3:.1f}% accuracy ({min(seeds):.1f} to {max(seeds):.1f} " in README
    assert f"majority class gets {select(rows, method='majority')[0].value:.1%}" in README


def test_its_example_gives_the_explanation_in_its_picture():
    (code,) = re.findall(r"```python\n(.+?)\n```", README, re.DOTALL)
    *lines, last = code.splitlines()
    names = {}
    exec("\n".join(lines), names)
    explanation = eval(last, names)
    assert repr(explanation).startswith("Evidence for RIGHT: 18.0")
    assert [term.prototype for term in explanation.terms] == [21, 22, 27]


def test_its_links_lead_to_files():
    targets = re.findall(r'(?:\]\(|src=")(?!https:)([^#)"]+)', README)
    assert targets and [target for target in targets if not (ROOT / target).is_file()] == []
