from .agreement import (
    fidelity as fidelity,
    flip_points as flip_points,
    seen_before as seen_before,
    sensitivity as sensitivity,
    unseen_fidelity as unseen_fidelity,
    unseen_steps as unseen_steps,
)
from .intervals import estimate as estimate
from .likeness import resemblance as resemblance
from .published import (
    PUBLISHED_PW_NET as PUBLISHED_PW_NET,
    PUBLISHED_SENSITIVITY as PUBLISHED_SENSITIVITY,
)
from .results import Row as Row, select as select
from .scoring import predict as predict, score as score
from .verdict import judge as judge
