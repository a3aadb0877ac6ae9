cimport cython

from aisim_gui.engine.clock cimport Activity, Clock
from aisim_gui.engine.rows cimport Rows

cdef double _NOISE_NS


@cython.final
cdef class TaskTracker:
    cdef list startable, _delayed
    cdef bint _keeps_waits
    cdef int[::1] _wait_row
    cdef readonly long long ended
    cdef readonly Rows delays, waits, issues
    cdef object _program
    cdef Clock _clock
    cdef int[:] action, transaction, held_by, _critical, _awaited, _first_edge, _first_delay
    cdef int[:] _earlier, _later, _next_edge, _first_task, _last_task, _first_wait, _priority
    cdef double[:] start_ns, end_ns, _path_ns, _chain_ns, _at_ns, _delay_ns, _total_ns, _zero_load_ns

    @cython.locals(edge=int)
    cpdef void link(self, int first_edge, int end_edge) except *
    @cython.locals(order=cython.longlong)
    cdef long long order_of(self, int task) noexcept
    @cython.locals(priority=int)
    cdef int priority_of(self, int task) noexcept
    @cython.locals(start_ns=double)
    cdef double begin(self, int task) noexcept
    @cython.locals(delay=tuple)
    cdef void record_delays(self, Activity activity) except *
    cdef void end(self, int task, double end_ns) except *
    @cython.locals(inside=bint, wins=bint)
    cdef void _update_predecessor(self, int earlier, int later) noexcept
    @cython.locals(task=int, row=Py_ssize_t, first=Py_ssize_t, place=int, waited_ns=double)
    cdef void _close_transaction(self, int transaction) except *
    cdef void _add_wait(self, int transaction, int place, double wait_ns) except *
    @cython.locals(task=int)
    cdef void _forget_waits(self, int transaction) noexcept
