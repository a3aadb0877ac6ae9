cimport cython

from aisim_gui.engine.heap cimport Heap, Ranked

cdef double _NEVER, _TICKS_PER_NS, _FIRST_WHOLE_FLOAT

cdef class Queue


@cython.final
cdef class Activity(Ranked):
    cdef readonly Py_ssize_t task
    cdef readonly int action, stage, priority
    cdef public Py_ssize_t position
    cdef public double now_ns
    cdef public object held
    cdef object granted_by
    cdef list delays, queues
    cdef Py_ssize_t asked
    cdef double left_bytes

    cpdef void wait(self, int cause, Py_ssize_t place, double wait_ns) except *
    @cython.locals(queue=Queue)
    cpdef void release(self) except *
    @cython.locals(queue=Queue)
    cdef bint acquire_all(self, int stage) except -1
    @cython.locals(queue=Queue)
    cdef void release_all_but(self, Py_ssize_t kept) except *


@cython.final
cdef class _Ticket(Ranked):
    cdef Activity activity


@cython.locals(ticket=_Ticket)
cdef _Ticket _ticket_for(Activity activity, long long order)


@cython.final
cdef class Clock:
    cdef object _environment
    cdef Heap ready, _alarms
    cdef readonly double tick
    cdef double now, process_tick
    cdef long long _alarms_set
    cdef bint _is_unfinished

    cpdef double tick_of(self, double time_ns) noexcept
    cpdef void resume(self, Activity activity, int stage) except *
    cpdef double next_tick(self) noexcept
    cdef void run_process(self) except *
    @cython.locals(delay=object)
    cdef void run_event(self, double tick, object callback) except *
    @cython.locals(alarm=_Ticket)
    cdef void begin_tick(self, double tick) except *
    cdef void end_tick(self, bint is_finished) noexcept


@cython.final
cdef class Queue:
    cdef Clock _clock
    cdef int _cause
    cdef Py_ssize_t _node
    cdef long long _free, _arrivals
    cdef Heap _waiting
    cdef list _granted
    cdef double _granted_tick

    cpdef bint acquire(self, Activity activity, int stage) except -1
    @cython.locals(ticket=_Ticket)
    cdef void release(self, double now_ns) except *
    @cython.locals(ticket=_Ticket)
    cdef bint _take_back(self, int priority) except -1
