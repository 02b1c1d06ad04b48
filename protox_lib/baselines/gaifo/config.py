"""GAIfO's settings, apart from its code so that reading a preset does not load PPO."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GaifoConfig:
    """The appendix gives the networks and the patience. The other numbers are ours.

    A *rollout* is ``environments * rollout_steps`` steps of play, after which the discriminator
    and the policy both learn. A *round* is several rollouts and one validation.

    Attributes:
        rounds: The most rounds. The learning rate falls in a straight line over them.
        patience: Stop after this many rounds with no better validation fidelity.
        width: Of the policy's encoder.
        epochs: PPO's passes over each rollout.
        hidden: Units in each of the discriminator's two hidden layers.
        validation_steps: The most validation states that a round is scored on.
        encoder: The kind of the policy's encoder.
        keep_best: End with the round of the best validation fidelity, and not with the last.
    """

    rounds: int = 200
    rollouts_per_round: int = 25
    environments: int = 16
    rollout_steps: int = 128
    patience: int = 20
    width: int = 64
    epochs: int = 4
    batch_size: int = 256
    learning_rate: float = 2.5e-4
    discount: float = 0.95
    entropy_bonus: float = 0.01
    hidden: int = 256
    discriminator_epochs: int = 1
    discriminator_learning_rate: float = 1e-4
    validation_steps: int = 6000
    encoder: str = "resnet"
    keep_best: bool = True

    @property
    def steps_per_round(self) -> int:
        """Steps of play between two validations."""
        return self.rollouts_per_round * self.environments * self.rollout_steps

    @property
    def steps(self) -> int:
        """The budget: steps of play, unless training stops early."""
        return self.rounds * self.steps_per_round
