"""Thousands of recorded moments with their pictures, stored compactly and unpacked on demand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from protox_lib.demos.demonstrations import Demonstrations, States
from protox_lib.demos.frames import Frames, PackedPictures
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import ReplayedFrames
from protox_lib.demos.view import StateView

Arrays = dict[str, np.ndarray]
LARGE = 8000  # bytes of a lossless picture. A game's frame takes a thousand, and a photograph more
SIDE = 320  # pixels on the longer side of a large picture as it is kept
STRIP = 16  # pictures that are packed as one


@dataclass(frozen=True, eq=False)
class Drawn:
    """Frames that a function makes one at a time."""

    frame: Callable[[int], np.ndarray]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        frames = np.stack([self.frame(index) for index in np.ravel(indices).tolist()])
        return frames.reshape(*np.shape(indices), *frames.shape[1:])


@dataclass(frozen=True, eq=False)
class Bank:
    """Moments that share their frames. ``bank[k * depth + f]`` is picture f of moment k.

    Attributes:
        stacks: The frames in each moment's state, (moments, depth).
        picture: Gives the RGB picture of a frame.
        recording: If given, the frames are this recording's, and it is stored in their place.
    """

    view: StateView
    frames: Frames
    stacks: np.ndarray
    picture: Callable[[int], np.ndarray]
    recording: Recording | None = None

    @classmethod
    def of(cls, demos: Demonstrations, *, pictures: bool = True) -> "Bank":
        """Every step of ``demos``. Without ``pictures``, a game's will be replayed."""
        recording = None
        if isinstance(demos.frames, ReplayedFrames) and not pictures:
            episodes = demos.frames.recording.episodes[: demos.episode_ids.max() + 1]
            recording = replace(demos.frames.recording, episodes=episodes).bare()
        return cls(demos.view, demos.frames, demos.stacks, demos.frame_picture, recording)

    @property
    def states(self) -> States:
        """uint8 (moments, channels, size, size)."""
        return States(self.frames, self.stacks, self.view)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.picture(int(self.stacks.flat[index]))

    def pack(self) -> tuple[Arrays, dict[str, Any]]:
        """Arrays and info from which ``unpack`` makes it again."""
        if self.recording:
            arrays, info = self.recording.pack()
            return {**arrays, "stacks": narrowed(self.stacks)}, {"recording": info}
        used, stacks = np.unique(self.stacks, return_inverse=True)
        sample = [self.picture(frame) for frame in used[:: -(-len(used) // 5)].tolist()]
        large = len(PackedPictures.pack(sample, small=True).data) > LARGE * len(sample)
        shapes, implied = [], []

        def kept(frame: int) -> np.ndarray:
            picture = self.picture(frame)
            shapes.append(picture.shape[:2])
            implied.append(
                not large and _shrinks_to(self.view, picture, self.frames[np.array([frame])][0])
            )
            factor = min(1, SIDE / max(picture.shape)) if large else 1
            size = np.maximum(1, np.round(factor * np.array(picture.shape[1::-1]))).astype(int)
            return cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA)

        # A game's neighbouring pictures differ little, and pack far smaller as one tall strip.
        strip = 1 if large else STRIP
        runs = np.split(used, range(strip, len(used), strip))
        strips = (_stacked([kept(frame) for frame in run.tolist()]) for run in runs)
        packs = {"pictures": PackedPictures.pack(strips, small=True, lossy=large)}
        if not all(implied):  # for a game, a frame follows from its picture
            frames = (
                self.frames[np.array([frame])][0].reshape(-1, self.view.size) for frame in used
            )
            packs["frames"] = PackedPictures.pack(frames, small=True)
        arrays = {f"{n}.{part}": a for n, pack in packs.items() for part, a in vars(pack).items()}
        arrays["stacks"] = narrowed(stacks.reshape(self.stacks.shape))
        return {**arrays, "shapes": np.array(shapes, np.uint16)}, {"strip": strip}

    @classmethod
    def unpack(cls, view: StateView, arrays: Arrays, info: dict[str, Any]) -> "Bank":
        """No picture is unpacked or replayed until it is asked for."""
        recording, picture = None, _unpacker(arrays, info.get("strip", 1))
        if "recording" in info:
            recording = Recording.unpack(arrays, info["recording"])
            picture = ReplayedFrames(recording, view).picture

        @lru_cache(maxsize=64)  # neighbouring moments share three of their four frames
        def frame(index: int) -> np.ndarray:
            if "frames.data" not in arrays:
                return view.shrink(picture(index))
            packed = PackedPictures(arrays["frames.data"], arrays["frames.ends"])
            return packed[index][..., 0].reshape(view.frame_shape)

        stacks = arrays["stacks"].astype(np.int64)
        return cls(view, Drawn(frame, int(stacks.max()) + 1), stacks, picture, recording)


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """Whole numbers in 16 bits if they fit, since a bank has hundreds of thousands of them."""
    short = numbers.astype(np.uint16)
    return short if np.array_equal(short, numbers) else numbers


def _stacked(pictures: list[np.ndarray]) -> np.ndarray:
    """One under another, with black beside any that are narrower."""
    width = max(picture.shape[1] for picture in pictures)
    return np.concatenate([np.pad(p, ((0, 0), (0, width - p.shape[1]), (0, 0))) for p in pictures])


def _unpacker(arrays: Arrays, strip: int) -> Callable[[int], np.ndarray]:
    @lru_cache(maxsize=8)
    def unpacked(number: int) -> np.ndarray:
        return PackedPictures(arrays["pictures.data"], arrays["pictures.ends"])[number]

    def picture(index: int) -> np.ndarray:
        kept, (height, width) = unpacked(index // strip), arrays["shapes"][index].tolist()
        if strip == 1:  # back at its own size, since a crop counts pixels
            return cv2.resize(kept, (width, height))
        top = int(arrays["shapes"][index - index % strip : index, 0].sum())
        return kept[top : top + height, :width].copy()

    return picture


def _shrinks_to(view: StateView, picture: np.ndarray, frame: np.ndarray) -> bool:
    """Where no original picture is known, the frame stands in for it, and is cropped already."""
    top, bottom, left, right = view.crop
    fits = top + bottom < picture.shape[0] and left + right < picture.shape[1]
    return fits and np.array_equal(view.shrink(picture), frame)
