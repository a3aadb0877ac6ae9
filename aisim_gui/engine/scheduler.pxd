cimport cython

from aisim_gui.engine.clock cimport Activity, Clock, Queue
from aisim_gui.engine.interface cimport Engine
from aisim_gui.engine.task_tracker cimport TaskTracker

cdef double _NEVER
cdef int _ACQUIRE_CHANNEL, _ACQUIRE_ISSUER, _ISSUE, _FREE_SERVER, _ACQUIRE_SLOT, _SERVE, _LEAVE_NODE, _FINISH
cdef int _AWAIT_PATH, _RESERVE_PATH, _FREE_PATH


@cython.final
cdef class Scheduler:
    cdef public Engine engine
    cdef readonly object fabric, program
    cdef readonly list components
    cdef readonly Clock clock
    cdef readonly int[:] can_delay
    cdef TaskTracker _tracker
    cdef dict _queues, _issuers, _paths, _join_delays
    cdef long long _work_left
    cdef double[:] _overhead_ns, _work_ns, _issue_ns, _zero_load_ns
    cdef int[:] _stalls, _route, _takes, _gives, _issuer, _continues, _computes, _reserves, _route_start, _places

    @cython.locals(tick=double)
    cpdef bint advance(self, long long work) except -1
    @cython.locals(engine_tick=double)
    cdef double _next_tick(self) except? -1
    @cython.locals(tick=double)
    cpdef void _run_ticks(self, object event) except *
    @cython.locals(ended=cython.longlong, is_finished=bint)
    cdef void _run_tick(self, double tick) except *
    cpdef void visit_node(self, Activity activity) except *
    cpdef void finish(self, Activity activity) except *
    @cython.locals(task=int, action=int, held_by=int, start_ns=double, queues=bint, activity=Activity)
    cdef void _start_startable(self) except *
    @cython.locals(stage=int)
    cdef void _resume(self, Activity activity) except *
    @cython.locals(queue=Queue, node=int)
    cdef void _acquire_issuer(self, Activity activity) except *
    cdef void _issue(self, Activity activity) except *
    @cython.locals(busy=Activity)
    cdef void free_later(self, Activity activity, Queue queue, double busy_ns) except *
    cdef void _await_path(self, Activity activity) except *
    cdef void _reserve_path(self, Activity activity) except *
    @cython.locals(queue=Queue)
    cdef Queue _path_queue(self, int key, int place)
    cdef void _dispatch(self, Activity activity) except *
    @cython.locals(queue=Queue, node=int, computes=int)
    cdef void _acquire_slot(self, Activity activity) except *
    @cython.locals(node=int, action=int)
    cdef void _serve(self, Activity activity) except *
    cdef void _leave_node(self, Activity activity) except *
    @cython.locals(node=int)
    cdef int _node_of(self, Activity activity) noexcept
    cdef void _end(self, int task, double end_ns) except *
    @cython.locals(queue=Queue)
    cdef Queue _channels(self, int node)
