cimport cython

from aisim_gui.engine.flow.max_min cimport MaxMin, Flow, Place, Use
from aisim_gui.engine.rows cimport Rows
from aisim_gui.fabric.routing.heap cimport Heap

cdef double _NEVER, _TOLERANCE, _MIN_MEANS_PER_PLACE


@cython.final
cdef class Drain(Flow):
    cdef object owner
    cdef list losses
    cdef double _left_bytes, _narrowest_gbs, _since_ns, _draining_gbs, _unblamed_ns
    cdef int _bottlenecks

    cdef void drain_until(self, double now_ns) noexcept
    @cython.locals(use=Use, lost_ns=double)
    cdef int blame(self) except -1
    cdef double take_new_rate(self, double now_ns) except -1


@cython.final
cdef class _MeteredPlace(Place):
    cdef double metered_gbs, metered_ns, span_bytes, span_ns


@cython.final
cdef class Sharing:
    cdef long long _exact_rows
    cdef readonly double averaged_from_ns
    cdef bint _with_loads
    cdef object _bw_gbs
    cdef list _places, _used
    cdef MaxMin _max_min
    cdef Heap _endings
    cdef Rows _loads
    cdef double _first_ns

    @cython.locals(place=_MeteredPlace)
    cdef void add(self, Drain drain, Py_ssize_t number, double weight) except *
    cdef double next_end_ns(self) noexcept
    @cython.locals(drain=Drain)
    cdef Drain pop_ended(self)
    @cython.locals(drain=Drain, place=_MeteredPlace, span_ns=double, changed_count=Py_ssize_t)
    cdef Py_ssize_t share(self, double now_ns) except -1
    @cython.locals(place=_MeteredPlace)
    cpdef final_loads(self)
    cdef void _meter(self, _MeteredPlace place, double now_ns, double span_ns) except *
    cdef void _close_span(self, _MeteredPlace place, double end_ns) except *
    cdef void _write(self, _MeteredPlace place, double time_ns, double load_gbs) except *
