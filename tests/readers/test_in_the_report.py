"""What the report shows of the data, and its size for the most actions that are read."""

import numpy as np
import torch

from protox_lib.encoders.kinds import untrained_encoder
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.importers.recordings import ReadOptions, read_demos
from protox_lib.importers.recordings.safety import MAX_ACTIONS
from protox_lib.protox.model import PrototypeHead, ProtoX
from protox_lib.viz.contact_sheet import contact_sheet
from protox_lib.viz.report import write_report


def report_on_noise(path, *, size, per_action, tested):
    """Noise is the worst case, since its pictures do not compress."""
    steps = np.arange(MAX_ACTIONS * per_action)
    noise = np.random.default_rng(0).integers(0, 256, (len(steps), size, size), np.uint8)
    arrays = {"obs": noise, "actions": steps % MAX_ACTIONS, "episode": steps // 25}
    demos, _ = read_demos(arrays, ReadOptions(size=size, depth=1))
    encoder, test = untrained_encoder(demos, 4, seed=0).eval(), demos.subset(slice(tested))
    with torch.no_grad():
        points = encoder(torch.from_numpy(demos.states[:]))
    head = PrototypeHead(points, torch.from_numpy(demos.actions), MAX_ACTIONS, scale=1.0)
    explainer = PrototypePolicy.from_training(ProtoX(encoder, head), steps, demos, test)
    write_report(path, explainer, test, [])
    return test


def test_a_report_on_a_thousand_actions_is_small_and_has_the_contact_sheet(tmp_path):
    test = report_on_noise(tmp_path / "report.html", size=16, per_action=2, tested=60)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert contact_sheet(test).html in page and "25, 25, 10" in page
    assert page.count("data:image") < 2500 and len(page.encode()) < 4e6
