"""Other people's figures, to print beside ours. None of these was measured here."""

# Table 1 of the ProtoX appendix (Ragodos, Wang, Lin and Zhou, 2022), by method and game.
PUBLISHED_SENSITIVITY = {
    "protox": {"pong": 0.84, "seaquest": 0.87, "mario-1-1": 0.94, "mario-8-3": 0.89},
    "resnet-bc": {"pong": 0.80, "seaquest": 0.99, "mario-1-1": 0.97, "mario-8-3": 0.98},
    "viper": {"pong": 0.40, "seaquest": 0.21},
    "gaifo": {"pong": 0.22, "seaquest": 0.06, "mario-1-1": 0.03, "mario-8-3": 0.03},
}

# Kenny, Tucker and Shah (2023), on the published Pong agent with 5% random actions.
PUBLISHED_PW_NET = {
    "the agent": {"return": 11.94},
    "PW-Net": {"fidelity": 0.8893, "return": 10.72},
    "PW-Net with learned prototypes": {"fidelity": 0.8484, "return": 8.85},
}

# Tables 1 to 3 of Supervise Thyself (Racah and Pal, 2019), one column a line.
_ENCODERS = ("random-cnn", "vae", "inverse", "tuple", "tdc")
_COLUMNS = {
    ("flappy-bird", "probe_accuracy/bird_y"): (0.3557, 0.3620, 0.9167, 0.7541, 0.5606),
    ("flappy-bird", "probe_accuracy/pipe_x"): (0.5213, 0.7652, 0.8164, 0.8708, 0.9236),
    ("sonic-act-1", "probe_accuracy/player_y"): (0.2388, 0.5382, 0.2583, 0.112, 0.1042),
    ("flappy-bird-night", "probe_accuracy/bird_y"): (0.3403, 0.0253, 0.365, 0.0188, 0.469),
    ("flappy-bird-night", "probe_accuracy/pipe_x"): (0.0741, 0.02, 0.089, 0.0174, 0.1622),
    ("sonic-act-2", "probe_accuracy/player_y"): (0.2831, 0.3457, 0.2728, 0.144, 0.1359),
    ("flappy-bird", "spearman_true/bird_y"): (-0.01, -0.17, 0.88, 0.0, -0.23),
    ("flappy-bird", "spearman_predicted/bird_y"): (0.066, -0.21, 0.87, 0.23, -0.10),
    ("flappy-bird", "spearman_true/pipe_x"): (-0.078, -0.32, -0.092, -0.82, 0.34),
    ("flappy-bird", "spearman_predicted/pipe_x"): (0.0035, -0.59, 0.04, 0.0027, -0.71),
    ("sonic-act-1", "spearman_true/player_y"): (0.66, 0.52, 0.04, 0.0016, -0.21),
    ("sonic-act-1", "spearman_predicted/player_y"): (0.0044, 0.011, -0.0059, 0.0063, 0.0072),
}
# By (game, metric), then by method.
PUBLISHED_PROBING = {
    column: dict(zip(_ENCODERS, values, strict=True)) for column, values in _COLUMNS.items()
}
