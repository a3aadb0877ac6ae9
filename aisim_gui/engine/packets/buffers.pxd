cimport cython

from aisim_gui.engine.packets.links cimport Links
from aisim_gui.engine.packets.stalls cimport Stalls

cdef int COIN, FLAG_BITS, FREE, HEAD, STEP_ALTERNATIVE, STEP_RULE, VC
cdef long long NEVER
cdef Py_ssize_t STEP_WIDTH
cdef long long _RANDOM_MODULUS, _RANDOM_FACTOR


cdef class Buffers(Links):
    cdef readonly Stalls stalls
    cdef readonly int[::1] credits, buffered_flits
    cdef int[::1] _packet_flits, _packet_last_record, _packet_rule, _packet_priority, _priority, _lender, _claim
    cdef int[::1] _buffer_flits, _routing_cycles, _credit_cycles, _port, _owner, _out_vc, _first, _last, _step
    cdef int[::1] _record, _blamed, _routing, _switching, _packet_message, _packet_step, _packet_record, _steps
    cdef long long[::1] _ready_at, _stalled_at, _packet_arrived, _claimed_in
    cdef double[::1] _step_weight
    cdef bint _holds_vcs, _has_weights, _has_priorities
    cdef int _routing_count, _switching_count, _packets_used, _free_packet, _step_count
    cdef long long _random, _wake_at, _previous_cycle, _pass

    cdef int _new_packet(self, int message) except -1
    cdef void _release_packet(self, int packet) noexcept
    cdef void _note_head(self, int packet) noexcept
    cdef void _buffer(self, int cell, int vc) noexcept
    cdef void _lend_priority(self, int packet, int vc) noexcept
    @cython.locals(cell=int)
    cdef void _find_lender(self, int vc) noexcept
    cdef void _lay_claim(self, int place, int priority) noexcept
    cdef bint _is_outranked(self, int place, int priority) noexcept
    cdef void _start_routing(self, int vc, long long cycle) noexcept
    @cython.locals(chosen=int, count="long long")
    cdef int _random_alternative(self, int step) noexcept
    cdef bint _is_free(self, int vc, int room_flits) noexcept
    cdef int _root_of_stall(self, int vc, int port) noexcept
    cdef int _stall(self, int vc, int kind, int blamed) except -1
    cdef void _wake(self, long long cycle) noexcept
