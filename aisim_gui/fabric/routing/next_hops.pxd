cimport cython

from aisim_gui.fabric.routing.dijkstra cimport Direction, Search

cdef double _NEVER
cdef int _MANY_HOPS


@cython.final
cdef class NextHops:
    cdef readonly Py_ssize_t count
    cdef int _levels, _table, _target
    cdef double _unpaid_ticks
    cdef Direction _backward, _onward
    cdef Search _search
    cdef int[::1] _group, _place, _row_of, _written_in, _ties, _rows
    cdef double[::1] _arc_gbs, _onward_gbs

    @cython.locals(row=Py_ssize_t, position=Py_ssize_t, state=int, arc=int, following=int)
    cpdef void write(self, int target, int[::1] sources, int[::1] first_rows) except *
    @cython.locals(onward_gbs=double, arc_gbs=double)
    cdef double _gbs_via(self, int arc) noexcept
    @cython.locals(row=int)
    cdef int _first_row(self, int state) except -2
    @cython.locals(onward=Direction, count=int, position=int, ticks=double, best_ticks=double, hops=int, best_hops=int)
    cdef int _find_ties(self, int state) noexcept
    @cython.locals(position=int)
    cdef int _write_ties(self, int count) except -2
    @cython.locals(at=Py_ssize_t)
    cdef int _write_row(self, int arc) except -1
