cimport cython

from aisim_gui.engine.flow.places cimport Places
from aisim_gui.engine.flow.row_sets cimport RowSet

cdef double _UNLIMITED


@cython.final
cdef class Flows:
    cdef readonly Places places
    cdef RowSet changed
    cdef Py_ssize_t _flows, _uses
    cdef int _free_flow
    cdef int[::1] _free_block, start, end, _block_log, bottlenecks_moved
    cdef int[::1] flow, place, next_at_place, previous_at_place, on_top, count, blamed
    cdef double[::1] rate_gbs, weight, lost_ns

    @cython.locals(flow=int, block_log=int, start=int)
    cdef int add(self, Py_ssize_t expected_uses) except -1
    cdef void remove(self, int flow) noexcept
    @cython.locals(use=int)
    cdef int add_use(self, int flow, int place, double weight) except -1
    cdef void remove_use(self, int use) noexcept
    cdef void link(self, int use) noexcept
    cdef void unlink(self, int use) noexcept
    cdef void add_to_totals(self, int use, double rate_gbs, double sign) noexcept
    @cython.locals(use=int)
    cdef frozenset bottlenecks(self, int flow)
    cdef void _point_neighbours_at(self, int use) noexcept
    cdef void _move(self, int old, int new) noexcept
    @cython.locals(start=int, count=int, offset=int)
    cdef int _double_block(self, int flow) except -1
    @cython.locals(start=int)
    cdef int _take_block(self, int block_log) except -1
    cdef void _free_block_of(self, int flow) noexcept
    cdef int _grow_flows(self, Py_ssize_t size) except -1
    cdef int _grow_uses(self, Py_ssize_t size) except -1
