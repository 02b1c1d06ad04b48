"""``precedents``: a space in which near states look alike and call for the same action."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import nn

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.small import SmallEncoder
from protox_lib.protox.head import distances_between
from protox_lib.protox.model import ProtoX
from protox_lib.protox.voting import VOTERS, Vote
from protox_lib.runtime.devices import device_of

CELLS, BLUR = 28, 5  # looks are measured on a grid of this side, blurred over this many cells
SAMPLE = 2000  # states from which the principal components and the scale are measured
CLIP = 16  # neighbouring steps share frames, so the bank takes this many at a time


@dataclass(frozen=True)
class PrecedentsConfig:
    """How the space and the bank are made. No gradient is involved.

    Attributes:
        looks: λ, the length of the looks beside the choice.
        temperature: Softens the network's probabilities, so that its second thoughts count too.
        components: Principal components of the looks.
        bank: The most recorded states that may vote.
        agreeing: Keep only the states on which the network agrees with the agent.
        pictures: Store the bank's pictures. If false, a game's are replayed when they are shown.
    """

    looks: float = 0.2
    temperature: float = 2.0
    components: int = 32
    bank: int = 30_000
    agreeing: bool = True
    pictures: bool = True


def blurred_grid(size: int) -> torch.Tensor:
    """(cells, size): multiplying a frame by it on both sides pools the frame and blurs it."""
    pooled = nn.functional.adaptive_avg_pool1d(torch.eye(size), min(CELLS, size))
    return nn.functional.avg_pool1d(pooled, BLUR, stride=1, padding=BLUR // 2).T.contiguous()


class PrecedentSpace(Encoder):
    """A state's *choice*, what a network would do there, joined to its *looks*.

    The looks say where the oldest and newest frames differ from the background.

    Args:
        network: A trained encoder, and ``last`` its linear layer of logits.
        components: The length of the looks. ``measure_looks`` finds their directions.
        frame: Channels in one frame.
    """

    mean: torch.Tensor
    directions: torch.Tensor
    grid: torch.Tensor

    def __init__(
        self,
        network: SmallEncoder,
        last: nn.Linear,
        temperature: float,
        components: int,
        frame: int,
    ) -> None:
        super().__init__(network.state_shape, network.width)
        self.network, self.last, self.temperature, self.frame = network, last, temperature, frame
        self.feature_count = last.out_features + components
        self.centre, self.spread = network.centre, network.spread
        self.register_buffer("grid", blurred_grid(self.state_shape[1]), persistent=False)
        self.register_buffer("mean", torch.zeros(2 * len(self.grid) ** 2))
        self.register_buffer("directions", torch.zeros(len(self.mean), components))
        self.to(device_of(network))

    def contrast(self, pixels: torch.Tensor) -> torch.Tensor:
        """How far normalised pixels are from the background, (batch, 2, rows, columns)."""
        ends = pixels[:, : self.frame], pixels[:, -self.frame :]
        return torch.stack([frame.abs().mean(dim=1) for frame in ends], dim=1)

    def blur(self, pixels: torch.Tensor) -> torch.Tensor:
        """The contrast on the grid, (batch, 2, cells, cells)."""
        return self.grid @ self.contrast(pixels) @ self.grid.T

    def join(self, features: torch.Tensor, blurred: torch.Tensor) -> torch.Tensor:
        """The point for the network's features and a blurred contrast, (batch, feature_count)."""
        choice = (self.last(features) / self.temperature).softmax(dim=1)
        looks = (faint_raised(blurred) - self.mean) @ self.directions
        return torch.cat([choice, looks], dim=1)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        pixels = self.normalise(states)
        return self.join(self.network.from_pixels(pixels), self.blur(pixels))

    @torch.no_grad()
    def measure_looks(self, states: np.ndarray, length: float) -> None:
        """Find the directions in which looks vary most, and scale them to a typical ``length``."""
        pixels = self.normalise(torch.tensor(states, device=device_of(self)))
        looks = faint_raised(self.blur(pixels)).cpu().numpy()
        found = PCA(min(self.directions.shape[1], *looks.shape), random_state=0).fit(looks)
        scale = length / max(np.sqrt(found.explained_variance_.sum()), 1e-6)
        self.mean.copy_(torch.tensor(found.mean_))
        # Rounded as the file will round them, so that a precedent stays on its own state.
        directions = torch.tensor(scale * found.components_.T).half()
        self.directions[:, : found.n_components_].copy_(directions)


def faint_raised(blurred: torch.Tensor) -> torch.Tensor:
    """A square root, so that a small ball counts beside a large paddle. Flattens each state."""
    return (blurred.flatten(1) + 1e-3).sqrt()


def bank_steps(dataset: Demonstrations, size: int) -> np.ndarray:
    """Up to ``size`` distinct steps. The episodes take turns to give a random clip each."""
    steps, generator = dataset.distinct()[0], np.random.default_rng(0)
    episodes = np.split(steps, np.flatnonzero(np.diff(dataset.episode_ids[steps])) + 1)
    length, turns = min(CLIP, max(1, size // len(episodes))), []
    for own in episodes:
        clips = np.arange(len(own)) // length
        turns.append(generator.permutation(clips[-1] + 1)[clips])
    return np.sort(steps[np.argsort(np.concatenate(turns), kind="stable")[:size]])


def voting_groups(bank: Demonstrations) -> np.ndarray:
    """Each precedent's episode. With too few episodes, stretches of steps stand in for them."""
    if len(np.unique(bank.episode_ids)) >= VOTERS:
        return bank.episode_ids
    return np.arange(len(bank)) // min(4 * CLIP, max(1, len(bank) // VOTERS))


@torch.no_grad()
def fit_precedents(
    network: SmallEncoder,
    last: nn.Linear,
    dataset: Demonstrations,
    val: Demonstrations,
    config: PrecedentsConfig,
) -> tuple[ProtoX, np.ndarray]:
    """Put recorded states into a black box's space. Returns the model, and each one's step."""
    steps, actions = bank_steps(dataset, config.bank), len(dataset.action_names)
    frame = dataset.view.frame_shape[0]
    space = PrecedentSpace(network, last, config.temperature, config.components, frame).eval()
    space.measure_looks(dataset.states[steps[:: -(-len(steps) // SAMPLE)]], config.looks)
    points = run_network(space, dataset.subset(steps).states)
    labels = torch.tensor(dataset.actions[steps], device=points.device)

    agrees = points[:, :actions].argmax(dim=1) == labels
    if config.agreeing and agrees.sum() >= VOTERS:
        points, labels, steps = points[agrees], labels[agrees], steps[agrees.cpu().numpy()]

    # At the usual distance of a new state's third nearest precedent, the similarity is one half.
    new = run_network(space, val.states[:: -(-len(val) // SAMPLE)])
    nearest = distances_between(new, points).topk(min(VOTERS, len(points)), largest=False)
    scale = 1 / max(float(nearest.values[:, -1].mean()), 1e-3)
    vote = Vote(points, labels, voting_groups(dataset.subset(steps)), dataset.action_kind, scale)
    return ProtoX(space, vote).eval(), steps
