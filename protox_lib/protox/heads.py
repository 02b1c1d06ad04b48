"""The table of heads that are trained as the paper's is. Each is a method of the same name."""

from protox_lib.protox.model import PrototypeHead

HEADS: dict[str, type[PrototypeHead]] = {
    "protox": PrototypeHead,
}
