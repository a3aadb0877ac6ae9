cimport cython

from aisim_gui.fabric.routing.heap cimport Heap, Ranked

cdef double _TICKS_PER_NS, _NO_FRACTIONS


@cython.final
cdef class Activity(Ranked):
    cdef Py_ssize_t task, position
    cdef int stage
    cdef double now_ns
    cdef object held
    cdef list delays

    cdef void wait(self, int cause, Py_ssize_t place, double wait_ns) except *


@cython.final
cdef class Clock:
    cdef readonly object environment
    cdef Heap ready
    cdef double tick
    cdef object _on_tick, _wake
    cdef dict _waking

    cdef double tick_of(self, double time_ns) noexcept
    cdef void resume(self, Activity activity, int stage) except *
    @cython.locals(now=object, when=object, activities=list)
    cdef list ask_for(self, double tick)


@cython.final
cdef class Queue:
    cdef Clock _clock
    cdef int _cause
    cdef Py_ssize_t _node
    cdef long long _free
    cdef object _waiting

    cdef bint take(self, Activity activity, int stage) except -1
    @cython.locals(activity=Activity)
    cdef void release(self, double now_ns) except *
