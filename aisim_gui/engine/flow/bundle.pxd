cimport cython

from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.max_min cimport Flow, MaxMin, Place, Use
from aisim_gui.engine.flow.metering cimport LoadRecord, Meter, PriorityPlace
from aisim_gui.fabric.routing.heap cimport Heap

cdef double _NEVER, _QUIET_SHARE, _BUSY_SHARE


@cython.final
cdef class Bundle(Flow):
    cdef int priority
    cdef frozenset bottlenecks
    cdef Heap members
    cdef MaxMin _solver
    cdef LoadRecord _loads
    cdef dict _uses, _sleeping
    cdef double _draining_gbs, _drained_bytes, _since_ns, _waking_gbs, _waking_ns

    @cython.locals(use=Use, whole=Use, last=Use, ahead_bytes=double)
    cdef void add(self, Drain drain) except *
    @cython.locals(first=Drain, left_bytes=double)
    cdef double next_end_ns(self) except? -1
    @cython.locals(drain=Drain)
    cdef Drain pop_ended(self)
    cdef bint revise(self, double now_ns) except -1
    @cython.locals(whole=Use, following=Use)
    cdef void rest_quiet_places(self) except *
    @cython.locals(whole=Use, carried_bytes=double)
    cdef void wake(self, Meter meter) except *
    cdef void _wake_all(self) except *
    @cython.locals(place=PriorityPlace, meter=Meter, full_gbs=double, is_metered=bint)
    cdef void _rest_if_quiet(self, Use whole) except *
    @cython.locals(drain=Drain, use=Use, whole=Use, partial=set, members=list)
    cdef bint _release_misfits(self, double now_ns) except -1
    @cython.locals(drain=Drain, use=Use, bottlenecks=frozenset)
    cdef bint take_new_rate(self, double now_ns) except -1
    cdef void _drain_until(self, double now_ns) noexcept
    @cython.locals(use=Use)
    cdef void _release(self, Drain drain) except *
    @cython.locals(use=Use, whole=Use, place=PriorityPlace)
    cdef void _subtract(self, Drain drain) except *
    cdef void _unlist(self, Use whole) except *
