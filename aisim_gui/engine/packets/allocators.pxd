cimport cython

from aisim_gui.engine.packets.buffers cimport Buffers

cdef int COIN, CREDIT, CREDIT_WAIT, EJECTS, ESCAPE, FIRST, FLAG_BITS, FREE, LAST, NEEDS_ROOM, STEP_ALTERNATIVE
cdef int STEP_NEXT, STEP_PORT, STEP_RULE, SWITCH, TAIL, VC
cdef Py_ssize_t STEP_WIDTH
cdef int _PICK, _BID_FOR_ALL, _ACCEPT


cdef class Allocators(Buffers):
    cdef readonly long long flit_hops
    cdef bint _islip_vcs, _islip_switch, _may_repeat, _is_lockstep
    cdef int[::1] _forward_cycles, _vc_alloc_cycles, _lanes, _sent_count, _carried_through, _vc_bidder, _picked
    cdef int[::1] _next_output_vc, _next_input_vc, _input_bidder, _output_bidder, _next_output, _next_input, _next_vc
    cdef int[::1] _requests, _out_port, _out_flags, _taken_with
    cdef long long[::1] _sent_in, _vc_bid, _input_bid, _output_bid
    cdef double[::1] _out_cycles, _message_fill
    cdef long long _base, _turns, _vc_count

    @cython.final
    cdef long long _turn(self, int number, int pointer) noexcept
    @cython.locals(kept=int, position=int, out=int)
    cdef int _allocate_vcs(self) except -1
    @cython.locals(step=int, best=int, out=int, room_flits=int, has_free=bint)
    @cython.final
    cdef inline int _scan_outputs(self, int vc, int purpose) noexcept
    @cython.final
    cdef inline void _bid_for_vc(self, int out, int vc) noexcept
    @cython.final
    cdef inline bint _outbids(self, int vc, long long bid, int rival, long long rival_bid) noexcept
    @cython.locals(is_empty=bint)
    @cython.final
    cdef bint _has_lower_priority(self, int out, int priority) noexcept
    @cython.final
    cdef inline void _grant_vc(self, int vc, int out) noexcept
    @cython.final
    cdef inline bint _step_has(self, int step, int out) noexcept
    cdef int _stall_for_vc(self, int vc) except -1
    @cython.locals(position=int, is_ready=bint)
    cdef void _claim_for_switches(self) noexcept
    cdef void _claim_way_out(self, int port, int priority) noexcept
    @cython.locals(node=int)
    cdef int _outranked_at(self, int port, int priority) noexcept
    @cython.final
    cdef inline bint _has_lane(self, int port) noexcept
    @cython.locals(count=int, position=int, has_input=bint)
    cdef int _allocate_switches(self, bint is_first_pass) except -1
    @cython.final
    cdef inline bint _can_request(self, int vc, bint is_first_pass) except -1
    @cython.final
    cdef inline void _bid_at_input(self, int vc) noexcept
    @cython.final
    cdef inline void _bid_at_output(self, int vc) noexcept
    @cython.locals(turn=int)
    @cython.final
    cdef inline int _vc_turn(self, int vc) noexcept
    @cython.final
    cdef inline int _cross(self, int vc, int port, int out_port) except -1
    @cython.final
    cdef inline int _use_bandwidth(self, int vc, int port, int out_port, double fill) except -1
    @cython.locals(fill=double)
    @cython.final
    cdef double _fill_of(self, int flit) noexcept
    @cython.locals(kept=int, position=int)
    @cython.final
    cdef inline void _drop_idle_vcs(self) noexcept
