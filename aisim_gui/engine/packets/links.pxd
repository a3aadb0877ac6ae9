cimport cython

from aisim_gui.engine.rows cimport Rows

cdef int CREDIT
cdef double _ROUNDING_CYCLES, _FIRST_SPAN_CYCLES
cdef Py_ssize_t _SPANS_PER_DOUBLING


cdef class Links:
    cdef readonly long long now
    cdef readonly int vc_stride
    cdef readonly Rows spans
    cdef int[::1] _start, _end, _account, _cell_flit, _cell_vc, _cell_next, _due_first, _due_last
    cdef double[::1] _flit_cycles, _free_at, _span_start, _span_busy
    cdef long long[::1] _opened_at, _last_arrival
    cdef bint _with_loads
    cdef double _span_cycles
    cdef int _cells_used, _free_cell, _cells_due
    cdef long long _wheel_mask

    cdef int _new_cell(self, int flit, int vc) except -1
    cdef void _release_cell(self, int cell) noexcept
    cdef void _post(self, int cell, long long delay_cycles) noexcept
    cdef void _post_flit(self, int cell, int vc, int delay_cycles) noexcept
    @cython.locals(cycle="long long")
    cdef long long _next_arrival(self, long long latest) noexcept
    cdef long long _free_cycle(self, int place) noexcept
    cdef bint _node_admits(self, int node, bint is_first_pass) noexcept
    cdef int _occupy(self, int place, double cycles, double fill) except -1
    cdef int _close_span(self, int place) except -1
