cimport cython

from aisim_gui.engine.flow.max_min cimport Place
from aisim_gui.engine.rows cimport Rows

cdef double _NEVER, _TOLERANCE

cdef class PriorityPlace


@cython.final
cdef class Meter:
    cdef Py_ssize_t number
    cdef PriorityPlace highest
    cdef double bw_gbs, metered_gbs, metered_ns, span_bytes, span_ns, slept_at_bytes
    cdef object sleeps_in

    @cython.locals(load_gbs=double, place=PriorityPlace)
    cdef double load_gbs(self) noexcept


@cython.final
cdef class PriorityPlace(Place):
    cdef int priority
    cdef Meter meter
    cdef PriorityPlace lower
    cdef double whole_gbs

    cdef bint is_idle(self) noexcept
    @cython.locals(left_gbs=double)
    cdef double left_gbs(self) noexcept


@cython.final
cdef class LoadRecord:
    cdef long long metered
    cdef double span_ns
    cdef Rows rows

    cdef void record(self, Meter meter, double now_ns) except *
    cdef void _close_span(self, Meter meter, double end_ns) except *
    cdef void _write(self, Meter meter, double time_ns, double load_gbs) except *
