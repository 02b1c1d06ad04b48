"""Networks that turn states into features, and how they are pre-trained."""

from protox_lib.runtime.faces import public_face

__getattr__, __dir__, __all__ = public_face(
    __name__,
    {
        "augmentation": "recolour",
        "base": "Encoder new_encoder untrained_encoder",
        "clips": "ClipSampler batch_loss",
        "conv": "ConvEncoder",
        "feeding": "encode",
        "loop": "Schedule train_objective",
        "objectives": "Classification Objective Samples",
        "pretraining": "OBJECTIVES PretrainConfig new_objective pretrain pretraining_loss",
        "quadruplets": "QuadrupletSampler quadruplet_loss",
        "siamese_vae": "SiameseVAE",
        "small": "SmallEncoder",
        "tasks": "INTERVALS InverseModel Matching TemporalDistance TupleVerification multi_head",
    },
)
