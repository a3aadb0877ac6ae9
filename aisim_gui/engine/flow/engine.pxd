cimport cython

from aisim_gui.engine.clock cimport Activity, Clock, Queue
from aisim_gui.engine.flow.max_min cimport Use
from aisim_gui.engine.task_tracker cimport TaskTracker
from aisim_gui.engine.flow.sharing cimport Drain, Sharing

cdef double _NEVER
cdef int _ASK_CHANNEL, _SET_OUT, _ASK_SLOT, _BE_SERVED, _LEAVE_NODE, _ARRIVE, _DRAIN, _SHARING


@cython.final
cdef class FlowEngine:
    cdef readonly Clock clock
    cdef readonly Sharing sharing
    cdef readonly TaskTracker progression
    cdef object _program
    cdef list _components
    cdef dict _queues
    cdef double _changed_ns
    cdef double[:] _head_ns, _bw_gbs, _given_head_ns, _work_ns, _drained_bytes, _narrowest_gbs
    cdef int[:] _stalls, _stops, _limits_live, _route, _extras, _takes, _gives, _continues, _computes
    cdef int[:] _route_start, _route_length, _places

    @cython.locals(end_tick=double, next_tick=double)
    cpdef bint advance(self, long long work) except -1
    @cython.locals(task=int, action=int, held_by=int, start_ns=double, activity=Activity)
    cdef void _start_startable(self) except *
    cdef void _share_channel_wait(self, Activity activity, int join) except *
    @cython.locals(action=int, stage=int)
    cdef void _act(self, Activity activity) except *
    cdef void _set_out(self, Activity activity, int action) except *
    @cython.locals(start=int, length=int, place=int, travel_ns=double)
    cdef void _travel(self, Activity activity, int action) except *
    @cython.locals(queue=Queue)
    cdef void _ask_slot(self, Activity activity, int action) except *
    cdef void _serve(self, Activity activity, int action) except *
    @cython.locals(queue=Queue, step=int)
    cdef void _arrive(self, Activity activity, int action) except *
    @cython.locals(drain=Drain, place=int, weight=double, step=int)
    cdef void _drain(self, Activity activity, int action) except *
    @cython.locals(activity=Activity, use=Use)
    cdef void _drained(self, Drain drain) except *
    cdef void _finish(self, Activity activity) except *
    cdef void _end(self, int task, double end_ns) except *
    @cython.locals(queue=Queue)
    cdef Queue _channels(self, int node)


@cython.locals(queue=Queue)
cdef void _release(Activity activity) except *
