cimport cython

from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.flows cimport Flows
from aisim_gui.engine.flow.max_min cimport MaxMin
from aisim_gui.engine.flow.metering cimport LoadRecord
from aisim_gui.engine.flow.places cimport Places
from aisim_gui.engine.heap cimport Heap, Ranked

cdef double _NEVER, _QUIET_SHARE, _BUSY_SHARE


@cython.final
cdef class Bundle(Ranked):
    cdef int flow
    cdef frozenset bottlenecks
    cdef Heap members
    cdef MaxMin _solver
    cdef Flows _flows
    cdef Places _places
    cdef LoadRecord _loads
    cdef dict _offsets, _sleeping
    cdef double _draining_gbs, _drained_bytes, _since_ns, _waking_gbs, _waking_ns

    cdef int begin(self, MaxMin solver, LoadRecord loads, Drain first, frozenset bottlenecks) except -1
    @cython.locals(use=int, whole=int, ahead_bytes=double)
    cdef int add(self, Drain drain) except -1
    @cython.locals(first=Drain, left_bytes=double)
    cdef double next_end_ns(self) except? -1
    @cython.locals(drain=Drain)
    cdef Drain pop_ended(self)
    cdef bint revise(self, double now_ns) except -1
    @cython.locals(whole=int)
    cdef int rest_quiet_places(self) except -1
    @cython.locals(weight=double, count=int, slept_at_bytes=double, carried_bytes=double)
    cdef int wake(self, int place) except -1
    @cython.locals(drain=Drain, use=int, bottlenecks=frozenset)
    cdef bint take_new_rate(self, double now_ns) except -1
    cdef int _wake_all(self) except -1
    @cython.locals(full_gbs=double, is_metered=bint)
    cdef void _rest_if_quiet(self, int whole) except *
    @cython.locals(flows=Flows, drain=Drain, use=int, whole=int, partial=set, members=list)
    cdef bint _release_misfits(self, double now_ns) except -1
    cdef void _drain_until(self, double now_ns) noexcept
    @cython.locals(use=int)
    cdef int _release(self, Drain drain) except -1
    @cython.locals(use=int, whole=int)
    cdef int _subtract(self, Drain drain) except -1
    @cython.locals(offset=int)
    cdef int _use_of(self, int place) except -2
    cdef int _add_use(self, int place, double weight) except -1
    cdef int _remove_use(self, int whole) except -1
