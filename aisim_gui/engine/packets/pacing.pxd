cimport cython

from aisim_gui.engine.packets.terminals cimport Terminals

cdef double _ROUNDING_CYCLES


cdef class Pacing(Terminals):
    cdef int[::1] _is_paced, _message_window, _window_first, _window_last, _windows
    cdef double[::1] _own_cycles, _window_cycles, _rested_at, _due_at, _window_opens_at
    cdef int _first_resting, _window_count

    cpdef void send_paced(self, int message, double own_cycles, int window, double window_cycles) except *
    cdef void _queue_again(self, int port, int message) noexcept
    @cython.locals(message=int, following=int, kept=int, position=int, window=int)
    cdef int _open_gates(self) except -1
    @cython.locals(cycle="long long")
    cdef bint _has_come(self, double time_cycles) except -1
    @cython.locals(window=int)
    cdef int _queue_at_window(self, int message) except -1
    @cython.locals(begin=double, alone_cycle="long long")
    cdef int _pass_window(self, int message, int window) except -1
    @cython.locals(begin=double)
    cdef int _release(self, int message) except -1
    @cython.locals(flits=double)
    cdef double _next_packet_flits(self, int message) noexcept
