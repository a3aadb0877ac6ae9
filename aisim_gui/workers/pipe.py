"""Sending objects of any size between two processes, without freezing the window.

Pickling is one C call, and holds Python's global lock throughout. So pickles are written and read through Python
methods, in which the thread can yield. Large arrays are sent separately, without the lock. Nothing is written to disk.
"""

import gc
import io
import mmap
import pickle
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Protocol
from weakref import WeakKeyDictionary

# Called often with the fraction transferred. It may raise, which leaves the pipe unusable.
Watch = Callable[[float], None]
# A pickle, followed by its out-of-band arrays.
Parcel = Sequence[memoryview]

_PIECE_BYTES = 2**18
_LARGE_BYTES = 2**21
# Painting releases the lock many times a frame, and must wait for it whenever this thread is working.
_WORK_S, _REST_S = 0.008, 0.006
# Unpickling a byte costs about this many times as much as receiving it.
_READING_COST = 10

# The pickles of shared objects, as received. Sending these to a new worker saves the window from pickling them.
_parcels: WeakKeyDictionary[Any, Parcel] = WeakKeyDictionary()


class Pipe(Protocol):
    def send_bytes(self, buf: Any, /) -> None: ...
    def recv_bytes(self) -> bytes: ...
    def recv_bytes_into(self, buf: Any, offset: int, /) -> int: ...


class Pace:
    """Call this often from a background thread of the window's process. It sleeps at intervals, so the window can
    paint.
    """

    def __init__(self) -> None:
        self._rested_at_s = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._rested_at_s > _WORK_S:
            time.sleep(_REST_S)
            self._rested_at_s = time.monotonic()


class PipeEnd:
    """One end of a pipe. Both ends cache the last `shared` object of each type, and later only refer to it."""

    def __init__(self, pipe: Pipe, beside_window: bool) -> None:
        self._pipe, self._beside_window = pipe, beside_window
        self._cache: dict[type, object] = {}

    def cached(self, kind: type) -> Any:
        return self._cache.get(kind)

    def has_cached(self, item: object) -> bool:
        return self.cached(type(item)) is item

    @property
    def cached_bytes(self) -> int:
        """The number of pickled bytes that a new worker would need to refill this cache."""
        return sum(len(_parcels[item][0]) for item in list(self._cache.values()) if item in _parcels)

    def send(self, message: object, shared: Iterable[object] = (), watch: Watch = lambda _: None) -> None:
        """Send a message. If it cannot be pickled, this raises before anything is sent."""
        news = {type(item): item for item in shared if not self.has_cached(item)}
        pause = self._pausing(lambda _: watch(0.0))
        parcels = [_parcels.get(item) or self._packed(item, (), pause) for item in news.values()]
        parcels.append(self._packed(message, (self._cache | news).values(), pause))
        self._cache |= news
        self._pipe.send_bytes(pickle.dumps([[len(part) for part in parcel] for parcel in parcels]))
        for part in (part for parcel in parcels for part in parcel):
            for start in range(0, len(part), _PIECE_BYTES):
                self._pipe.send_bytes(part[start : start + _PIECE_BYTES])
                watch(0.0)

    def receive(self, watch: Watch = lambda _: None) -> Any:
        sizes = pickle.loads(self._pipe.recv_bytes())
        work, done = sum(_READING_COST * parts[0] + sum(parts) for parts in sizes), 0

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            watch(done / work)

        *shared, message = [[self._part(size, advance) for size in parts] for parts in sizes]
        for parcel in shared:
            item = self._unpacked(parcel, advance)
            self._cache[type(item)] = item
            if self._beside_window:
                _parcels[item] = parcel
        return self._unpacked(message, advance)

    def _pausing(self, report: Callable[[int], object]) -> Callable[[int], None]:
        """Make the callback that reports, and yields after, each piece of a pickle."""
        pace = Pace()

        def pause(piece_bytes: int) -> None:
            report(piece_bytes)
            if self._beside_window:
                pace()

        return pause

    def _part(self, size: int, advance: Callable[[int], None]) -> memoryview:
        # Unlike a bytearray, a map is neither filled nor freed with the lock held.
        part, filled = memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY)), 0
        while filled < size:
            filled += (piece_bytes := self._pipe.recv_bytes_into(part, filled))
            advance(piece_bytes)
        return part

    def _packed(self, item: object, cached: Collection[object], pause: Callable[[int], None]) -> Parcel:
        sink, names = _Sink(pause), _references_to(cached)
        if names or self._beside_window:
            _Pickler(sink, names).dump(item)
        else:
            pickle.Pickler(sink, protocol=5, buffer_callback=sink.stays_in_pickle).dump(item)
        return [sink.content.getbuffer(), *sink.arrays]

    def _unpacked(self, parcel: Parcel, advance: Callable[[int], None]) -> Any:
        source = _Source(parcel[0], self._pausing(lambda piece_bytes: advance(_READING_COST * piece_bytes)))
        if is_large := len(parcel[0]) > _LARGE_BYTES:
            gc.disable()  # a collection would scan every new object in one long call
        try:
            return _Unpickler(source, parcel[1:], self._cache).load()
        finally:
            if is_large:
                if self._beside_window:
                    gc.freeze()
                gc.enable()


class _Sink:
    def __init__(self, pause: Callable[[int], None]) -> None:
        self.content = io.BytesIO()
        self.arrays: list[memoryview] = []
        self._pause = pause

    def write(self, frame: bytes) -> None:
        self._pause(self.content.write(frame))

    def stays_in_pickle(self, buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _PIECE_BYTES:
            self.arrays.append(buffer.raw())
        return not is_large


class _Source(io.RawIOBase):
    def __init__(self, content: memoryview, on_read: Callable[[int], object]) -> None:
        self._rest, self._on_read = content, on_read

    def readinto(self, buffer: Any) -> int:
        piece, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(piece)] = piece
        self._on_read(len(piece))
        return len(piece)


def _is_ours(item: object) -> bool:
    return type(item).__module__.startswith("aisim_gui")


def _cached_object(kind: type) -> object:
    """Stand in for a cache look-up. Only this function's name is pickled, and the receiver substitutes its cache."""
    raise pickle.UnpicklingError(f"a {kind.__name__} was referred to outside its pipe")


def _references_to(cached: Collection[object]) -> dict[int, Any]:
    """Map the id of each cached object, and of its attributes (such as a chip's fabric), to a reference to it."""
    names: dict[int, Any] = {}
    for item in cached:
        names |= {id(part): (getattr, (item, name)) for name, part in vars(item).copy().items() if _is_ours(part)}
    return names | {id(item): (_cached_object, (type(item),)) for item in cached}


class _Pickler(pickle.Pickler):
    def __init__(self, sink: _Sink, names: dict[int, Any]) -> None:
        super().__init__(sink, protocol=5, buffer_callback=sink.stays_in_pickle)
        self._names = names

    def reducer_override(self, item: Any) -> Any:
        if id(item) in self._names:
            return self._names[id(item)]
        if not _is_ours(item) or not hasattr(item, "__dict__"):
            return NotImplemented
        # Copy the attributes, since the window may fill in a cached property while this thread pickles them.
        return tuple(part.copy() if type(part) is dict else part for part in item.__reduce_ex__(5))


class _Unpickler(pickle.Unpickler):
    def __init__(self, source: _Source, arrays: Parcel, cached: dict[type, object]) -> None:
        super().__init__(source, buffers=arrays)
        self._cache = cached

    def find_class(self, module: str, name: str) -> Any:
        is_look_up = (module, name) == (__name__, _cached_object.__name__)
        return self._cache.__getitem__ if is_look_up else super().find_class(module, name)
