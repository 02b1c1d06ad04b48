"""The small encoder: its training beside ResNet-BC's, and its importance map beside Captum's."""

from dataclasses import replace

import protox_lib as px
from benchmarks import importance, timing
from protox_lib.baselines.cloning import ClonedPolicy, fit_resnet_bc, load_resnet_bc
from protox_lib.baselines.small_bc import fit_small_bc
from protox_lib.encoders.kinds import new_encoder
from protox_lib.evaluation.scoring import predict
from protox_lib.pipeline.presets import BOOK
from protox_lib.pipeline.shipped import shipped_file

TRAINING_TARGET, MAP_TARGET = 5, 3
EPOCHS = (2, 4, 6, 8, 12, 16)  # the rate falls to zero over a run, so each is a run of its own


def training() -> timing.Result:
    """Both learn from the same demonstrations, without the agent's scores.

    The bar is the shipped ResNet-BC's validation fidelity. One of its epochs is timed, and counted
    as often as it took to reach that.
    """
    train, val = (px.load_demos("pong", split) for split in ("train", "val"))
    shipped = load_resnet_bc(shipped_file("pong", None, "resnet-bc"))
    bar = (predict(shipped, val) == val.actions).mean()
    encoder, once = new_encoder(train, BOOK.pretrain.width, seed=0), replace(BOOK.cloning, epochs=1)
    train.distinct()  # replays and hashes the frames, which neither side should pay for
    peer = BOOK.cloning.epochs * timing.seconds(
        lambda: fit_resnet_bc(encoder, train, val, once, seed=0)
    )
    for epochs in EPOCHS:
        start = timing.clock()
        network = fit_small_bc(train, val, replace(BOOK.small, demos_epochs=epochs), seed=0)
        ours = timing.clock() - start
        if (predict(ClonedPolicy(network, train.view), val) == val.actions).mean() >= bar:
            name = f"small encoder to ResNet-BC's {bar:.1%} on validation, in {epochs} epochs"
            return timing.result(name, TRAINING_TARGET, ours, peer)
    raise RuntimeError(f"The small encoder did not reach {bar:.1%} in {EPOCHS[-1]} epochs.")


def measure() -> list[timing.Result]:
    """On the shipped Pong recording and precedents."""
    explainer = px.load_explainer("pong", method="precedents")
    state = px.load_demos("pong", split="test").states[100]
    maps = importance.against_captum(explainer, state, explainer.explain(state).voters[0])
    name = "importance map of a precedent, against Captum's Occlusion"
    return [training(), importance.compare(name, MAP_TARGET, *maps)]
