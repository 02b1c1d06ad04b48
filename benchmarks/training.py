"""An epoch of ResNet-BC and of pre-training, against a plain DataLoader loop over float stacks."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import protox_lib as px
from benchmarks.timing import Result, compare
from protox_lib.baselines.cloning import ResNetBC, fit_resnet_bc
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.kinds import new_encoder
from protox_lib.encoders.pretraining import PretrainConfig, pretrain, pretraining_loss
from protox_lib.encoders.quadruplets import QuadrupletSampler, quadruplet_loss
from protox_lib.encoders.resnet18 import ResNetEncoder
from protox_lib.encoders.siamese_vae import SiameseVAE
from protox_lib.pipeline.presets import BOOK, QUICK, RESNET_PRETRAINING, Preset

STEPS = 3000
FLOOR = 1.1
TOLERANCE = 1e-5  # of the size of the loss, and of each parameter's gradient

Loss = Callable[..., torch.Tensor]


def plain_copy(model: Any) -> Any:
    """The same network and weights in PyTorch's default layout."""
    return copy.deepcopy(model).to(memory_format=torch.contiguous_format)


def plain_features(encoder: ResNetEncoder, stacks: torch.Tensor) -> torch.Tensor:
    """The encoder's layers in torchvision's order, on floats from 0 to 1."""
    convolve, norm, pool, relu = encoder.stem
    inputs = (stacks - encoder.centre / 255) * (255 / encoder.spread)
    return encoder.blocks(pool(relu(norm(convolve(inputs))))).flatten(1)


def plain_cloning_loss(
    model: ResNetBC, stacks: torch.Tensor, actions: torch.Tensor
) -> torch.Tensor:
    return nn.functional.cross_entropy(model.head(plain_features(model.encoder, stacks)), actions)


def plain_vae_loss(vae: SiameseVAE, stacks: torch.Tensor, config: PretrainConfig) -> torch.Tensor:
    mean, log_variance = vae.to_latent(plain_features(vae.encoder, stacks)).float().chunk(2, dim=1)
    drawn = vae.reconstruct(mean + (log_variance / 2).exp() * torch.randn_like(mean))
    error = (drawn - stacks).square().sum() / len(stacks)
    kl = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2 / len(stacks)
    quadruplet = quadruplet_loss(mean.unflatten(0, (4, -1)), config.near_margin, config.far_margin)
    return error + config.beta * kl + config.quadruplet_weight * quadruplet


def plain_epoch(model: nn.Module, loader: Iterable[list[torch.Tensor]], loss_of: Loss) -> None:
    optimiser = torch.optim.Adam(model.parameters())
    for batch in loader:
        optimiser.zero_grad()
        loss_of(model, *batch).backward()
        optimiser.step()


def exact_answers(model: nn.Module, loss_of: Loss) -> list[torch.Tensor]:
    """The loss and each parameter's gradient, from a float64 copy of ``model``.

    In float32 and ``channels_last``, PyTorch's batch norm adds up 100,000 nearly equal values one
    by one, which leaves a variance about 0.1% out. That tips enough ReLUs to move the gradient by
    several percent, and would hide a real difference of the same size.
    """
    model = copy.deepcopy(model).double()
    if isinstance(model, SiameseVAE):  # its latents are always float32
        model.decoder.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
    torch.manual_seed(0)
    loss = loss_of(model)
    return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]


def check_same(model: nn.Module, ours: Loss, plain: Loss) -> None:
    """Both sides must give the same loss, and the same gradient for every parameter."""
    names = ["the loss", *(f"the gradient of {name}" for name, _ in model.named_parameters())]
    answers = exact_answers(model, ours), exact_answers(plain_copy(model), plain)
    for name, value, expected in zip(names, *answers, strict=True):
        # A gradient of zero fails too, since it shows nothing about the layers behind it.
        if not (gap := (value - expected).norm() / expected.norm()) <= TOLERANCE:
            raise AssertionError(f"Ours and the plain loop differ in {name}, by {gap:.3%}.")


def checked_cloning(train: Demonstrations, width: int) -> ResNetBC:
    """A new ResNet-BC, on which both sides have been seen to agree."""
    model = ResNetBC(new_encoder(train, width, seed=0), len(train.action_names))
    nn.init.normal_(model.head.weight, std=0.01)  # at zero it would pass no gradient back
    states, actions = some_steps(train)
    check_same(
        model,
        lambda m: nn.functional.cross_entropy(m(states), actions),
        lambda m: plain_cloning_loss(m, states.double() / 255, actions),
    )
    return model


def checked_vae(train: Demonstrations, config: PretrainConfig) -> SiameseVAE:
    """A new siamese VAE, on which both sides have been seen to agree."""
    vae = SiameseVAE(new_encoder(train, config.width, seed=0), config.latent)
    nn.init.normal_(vae.decoder.layers[-1].weight, std=0.01)  # as for ResNet-BC's head
    states, _ = some_steps(train)
    check_same(
        vae,
        lambda m: pretraining_loss(m, states, config)[0],
        lambda m: plain_vae_loss(m, states.double() / 255, config),
    )
    return vae


def some_steps(train: Demonstrations) -> tuple[torch.Tensor, torch.Tensor]:
    """The states and actions of 32 steps, evenly spread."""
    steps = np.arange(32) * (len(train) // 32)
    return torch.tensor(train.states[steps]), torch.tensor(train.actions[steps])


def measure_preset(train: Demonstrations, preset: Preset) -> list[Result]:
    stacks, actions = torch.tensor(train.states[:]) / 255, torch.tensor(train.actions)
    width, cloning = preset.pretrain.width, replace(preset.cloning, epochs=1)
    model = checked_cloning(train, width)
    plain = plain_copy(model)
    loader = DataLoader(TensorDataset(stacks, actions), cloning.batch_size, shuffle=True)
    cloned = compare(
        f"ResNet-BC, width {width}, against a plain DataLoader loop",
        FLOOR,
        lambda: fit_resnet_bc(model.encoder, train, train.subset(slice(1)), cloning, seed=0),
        lambda: plain_epoch(plain, loader, plain_cloning_loss),
    )

    config = replace(preset.pretrain, epochs=1)
    plain_vae = plain_copy(checked_vae(train, config))
    sampler, generator = QuadrupletSampler(train, config.window), np.random.default_rng(0)
    drawn = [
        sampler.sample(config.batch_size // 4, generator).ravel().tolist()
        for _ in range(len(train) // config.batch_size)
    ]
    quadruplets = DataLoader(TensorDataset(stacks), batch_sampler=drawn)
    pretrained = compare(
        f"pre-training, width {width}, against a plain DataLoader loop",
        FLOOR,
        lambda: pretrain(train, config, seed=0),
        lambda: plain_epoch(plain_vae, quadruplets, lambda m, x: plain_vae_loss(m, x, config)),
    )
    return [cloned, pretrained]


def measure() -> list[Result]:
    """At the widths of the ``quick`` and ``book`` presets, on the shipped Pong recording."""
    train = px.load_demos("pong", "train").subset(slice(STEPS))
    presets = QUICK, replace(BOOK, pretrain=RESNET_PRETRAINING)
    return [row for preset in presets for row in measure_preset(train, preset)]
