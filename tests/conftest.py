import os

import pytest
from toy import toy_demos

from protox_lib.baselines.small_bc import SmallConfig, fit_small_bc
from protox_lib.demos.splits import split
from protox_lib.encoders.kinds import untrained_encoder
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.protox.precedents import PrecedentsConfig, fit_precedents
from protox_lib.protox.training import ProtoXConfig, fit_protox


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's own cache."""
    os.environ["PROTOX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def toy_splits():
    return split(toy_demos())


@pytest.fixture(scope="session")
def toy_config():
    return ProtoXConfig(
        prototypes_per_action=5,
        sharpness=2,
        epochs=9,
        project_every=4,
        last_layer_epochs=10,
        batch_size=64,
        isometry_learning_rate=1e-2,
        prototype_learning_rate=1e-2,
        last_layer_learning_rate=5e-2,
    )


@pytest.fixture(scope="session")
def toy_explainer(toy_splits, toy_config):
    train, val, _ = toy_splits
    model, steps = fit_protox(untrained_encoder(train, 4, seed=0), train, val, toy_config, seed=0)
    return PrototypePolicy.from_training(model, steps, train, val)


@pytest.fixture(scope="session")
def toy_precedents(toy_splits):
    train, val, _ = toy_splits
    config = SmallConfig(width=4, demos_epochs=8, batch_size=64)
    network = fit_small_bc(train, val, config, seed=0)
    settings = PrecedentsConfig(looks=0.3, components=8, agreeing=False)
    model, steps = fit_precedents(network.encoder, network.head, train, val, settings)
    return PrototypePolicy.from_training(model, steps, train, val)
