from .cloning import ResNetBC as ResNetBC, load_resnet_bc as load_resnet_bc
from .controls import Lookup as Lookup, Majority as Majority, NearestNeighbour as NearestNeighbour
from .gaifo.training import (
    Adversary as Adversary,
    discriminator_loss as discriminator_loss,
    fit_gaifo as fit_gaifo,
    imitation_reward as imitation_reward,
)
from .small_bc import SmallConfig as SmallConfig, fit_small_bc as fit_small_bc
from .viper.config import ViperConfig as ViperConfig
from .viper.dataset import replay_lessons as replay_lessons
from .viper.features import (
    motion as motion,
    pong_columns as pong_columns,
    ram_features as ram_features,
)
from .viper.training import fit_viper as fit_viper, grow_tree as grow_tree, stakes as stakes
from .viper.tree import TreePolicy as TreePolicy
