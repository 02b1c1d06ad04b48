from .catcher import (
    CATCH_PROTOCOL as CATCH_PROTOCOL,
    CATCH_VIEW as CATCH_VIEW,
    catch_demos as catch_demos,
)
from .flawed import NoJump as NoJump, Shortcut as Shortcut
from .pixel_expert import EXPERT_VIEW as EXPERT_VIEW
from .play import play_returns as play_returns, play_together as play_together
from .policy import NetworkPolicy as NetworkPolicy, Policy as Policy, run_network as run_network
from .protocols import protocol_for as protocol_for
from .recorder import RecordConfig as RecordConfig, record as record
