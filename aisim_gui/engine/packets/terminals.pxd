cimport cython

from aisim_gui.engine.packets.allocators cimport Allocators
from aisim_gui.engine.rows cimport Rows

cdef int CREDIT, CREDIT_WAIT, EJECTS, FIRST, FLAG_BITS, FREE, HEAD, LAST, NEEDS_ROOM, SOURCE, SOURCE_QUEUE, STEP_NEXT
cdef int STEP_PORT, STEP_RULE, SWITCH, TAIL, VC
cdef long long NEVER
cdef Py_ssize_t STEP_WIDTH


cdef class Terminals(Allocators):
    cdef readonly Rows arrived
    cdef readonly long long messages_under_way, flits_injected, flits_ejected
    cdef int[::1] _inject_cycles, _message_step, _message_record, _message_next, _message_packet_flits
    cdef int[::1] _message_packets, _queue_first, _queue_last, _sources, _sinks, _source_packet, _source_vc
    cdef int[::1] _source_flits, _source_next_vc, _source_blamed, _source_pass, _message_records, _message_flag
    cdef int[::1] _message_priority, _message_free_node
    cdef long long[::1] _message_flits, _message_tag, _message_queued_at, _source_stalled_at
    cdef int _messages_used, _free_message, _source_count, _sink_count

    cpdef int message(
        self, long long tag, int step, long long flits, int packet_flits, int record=*, int records=*, double fill=*,
        int priority=*, int free_node=*,
    ) except -1
    cpdef void send(self, int message) except *
    cdef int _new_message(self) except -1
    @cython.locals(sending=int)
    cdef void _enqueue(self, int port, int message, long long cycle) noexcept
    cdef void _queue_again(self, int port, int message) noexcept
    @cython.locals(priority=int, after=int)
    @cython.final
    cdef void _insert(self, int[::1] first, int[::1] last, int queue, int message, int before) noexcept
    @cython.locals(position=int)
    cdef int _claim_for_terminals(self) except -1
    @cython.locals(priority=int)
    cdef int _source_priority(self, int port) noexcept
    @cython.locals(priority=int)
    @cython.final
    cdef inline int _cell_priority(self, int cell) noexcept
    @cython.locals(vc=int)
    @cython.final
    cdef inline int _prepare_source(self, int port) except -2
    @cython.locals(kept=int, position=int, goes_now=bint)
    cdef int _inject(self, bint before_switch, bint is_first_pass) except -1
    @cython.locals(kind=int, blamed=int, vc=int, is_owned=bint)
    cdef int _try_source(self, int port, bint is_first_pass) except -1
    cdef int _start_packet(self, int port, int message) except -1
    @cython.locals(best=int, vc=int, room_flits=int)
    cdef int _take_vc(self, int port, int step) noexcept
    @cython.locals(flit=int, weight=double)
    cdef int _send_flit(self, int port, int message, int vc, int node) except -1
    cdef int _receive(self, int cell, int vc) except -1
    @cython.final
    cdef inline bint _uses_bandwidth(self, int node, int message) noexcept
    cdef int _queue_for_node(self, int cell, int vc, int node) except -1
    @cython.locals(kept=int, position=int)
    cdef int _drain_sinks(self) except -1
    @cython.locals(before=int, after=int)
    cdef void _overtake(self, int cell, int sink) noexcept
    @cython.locals(node=int)
    cdef int _destination(self, int cell) noexcept
    cdef int _stall_at_sink(self, int cell, int sink) except -1
    cdef int _eject(self, int cell, int vc) except -1
    cdef int _end_packet(self, int packet) except -1
