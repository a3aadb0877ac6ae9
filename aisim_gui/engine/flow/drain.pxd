cimport cython

from aisim_gui.engine.flow.flows cimport Flows
from aisim_gui.engine.heap cimport Ranked

cdef double _NEVER, _TOLERANCE


@cython.final
cdef class Drain(Ranked):
    cdef object owner
    cdef Flows _flows
    cdef list losses
    cdef double left_bytes, _narrowest_gbs, since_ns, _draining_gbs, _unblamed_ns
    cdef int flow, priority, _bottlenecks, steady_changes

    cdef void begin(self, Flows flows, double nbytes, double narrowest_gbs, double start_ns) noexcept
    cdef void drain_until(self, double now_ns) noexcept
    @cython.locals(elapsed_ns=double, lost_ns=double)
    cdef void catch_up(self, double now_ns, double left_bytes) noexcept
    @cython.locals(use=int, lost_ns=double)
    cdef int blame(self) except -1
    @cython.locals(number=int)
    cdef int place_of(self, int loss) noexcept
    @cython.locals(lost_ns=double)
    cdef double lost_ns(self, int loss) noexcept
    @cython.locals(use=int, count=int)
    cdef int crowd(self) noexcept
    cdef double take_new_rate(self, double now_ns) except -1
