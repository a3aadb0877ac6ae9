cimport cython

from aisim_gui.engine.clock cimport Activity, Clock, Queue
from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.sharing cimport Sharing
from aisim_gui.engine.interface cimport Engine
from aisim_gui.engine.scheduler cimport Scheduler

cdef double _NEVER, _TICKS_PER_NS
cdef int _ARRIVE, _DRAIN, _TAKE_LINKS, _MOVE_REQUEST, _MAX_TURNS, _SHARING, _OUTSTANDING, _PACE


# Not final, because Cython then refuses the overrides that this file declares.
cdef class FlowEngine(Engine):
    cdef Scheduler _scheduler
    cdef Clock _clock
    cdef Sharing _sharing
    cdef object _program, _live_queues, _link_turns
    cdef double _changed_ns, _packet_bytes
    cdef int _place_count
    cdef bint _has_controllers, _blocks, _backs_up
    cdef double[:] _head_ns, _bw_gbs, _given_head_ns, _drained_bytes, _narrowest_gbs, _round_trip_ns, _pace_ns, _cost
    cdef int[:] _limits_live, _route, _extras, _route_start, _route_length, _places, _window, _pace_at, _account
    cdef int[:] _continues, _branches

    cpdef void bind(self) except *
    @cython.locals(action=int, start=int, length=int, place=int, travel_ns=double)
    cpdef void send(self, Activity activity) except *
    cpdef void resume(self, Activity activity) except *
    cpdef double next_event_ns(self) except? -1
    cpdef void begin_tick(self) except *
    @cython.locals(changed_ns=double)
    cpdef long long end_tick(self) except -1
    cpdef loads(self)
    @cython.locals(queue=Queue, step=int)
    cdef void _arrive(self, Activity activity, int action) except *
    @cython.locals(queue=Queue)
    cdef void _move_request(self, Activity activity, int action) except *
    cdef void _begin_payload(self, Activity activity, int action) except *
    @cython.locals(nbytes=double)
    cdef void _take_turn(self, Activity activity, int action) except *
    cdef void _free_source(self, Activity activity, int action, double nbytes) except *
    @cython.locals(drain=Drain, place=int, weight=double, step=int)
    cdef void _start_drain(self, Activity activity, int action, double nbytes) except *
    @cython.locals(activity=Activity, loss=int, place=int, lost_ns=double)
    cdef void _end_drain(self, Drain drain) except *
    @cython.locals(start=int, step=int, place=int)
    cdef int _own_port(self, int action, int account) noexcept
