cimport cython

from aisim_gui.engine.flow.max_min cimport Flow, Use

cdef double _NEVER, _TOLERANCE


@cython.final
cdef class Drain(Flow):
    cdef object owner
    cdef list losses
    cdef double left_bytes, _narrowest_gbs, since_ns, _draining_gbs, _unblamed_ns
    cdef int priority, _bottlenecks, steady_changes

    cdef void drain_until(self, double now_ns) noexcept
    @cython.locals(elapsed_ns=double, lost_ns=double)
    cdef void catch_up(self, double now_ns, double left_bytes) noexcept
    @cython.locals(use=Use, lost_ns=double)
    cdef int blame(self) except -1
    @cython.locals(use=Use)
    cdef int crowd(self) noexcept
    cdef double take_new_rate(self, double now_ns) except -1
