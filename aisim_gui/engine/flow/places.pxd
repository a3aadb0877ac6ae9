cimport cython

from aisim_gui.engine.flow.row_sets cimport RowHeap, RowSet

cdef double _UNLIMITED, _TOLERANCE


@cython.final
cdef class Places:
    cdef double[::1] _given_gbs, bw_gbs, level_gbs, top_weight, below_gbs, held_in_round, raised_in_round
    cdef int[::1] highest, number, priority, lower, first_use, top_count, sleeps_in
    cdef Py_ssize_t numbers_used, _size
    cdef int _free
    cdef RowSet disturbed, changed
    cdef RowHeap pending, deferred

    @cython.locals(higher=int, row=int, added=int)
    cdef int row_for(self, int number, int priority) except -1
    @cython.locals(row=int)
    cdef int add(self, int number, double bw_gbs, int priority) except -1
    cdef void reset(self, int row) noexcept
    cdef void remove(self, int row) noexcept
    @cython.locals(lower=int)
    cdef void drop_idle_below(self, int row) noexcept
    @cython.locals(total_gbs=double, row=int)
    cdef double total_gbs(self, int number) noexcept
    @cython.locals(left_gbs=double)
    cdef double left_gbs(self, int row) noexcept
    @cython.locals(top_gbs=double, load_gbs=double)
    cdef double _load_gbs(self, int row) noexcept
    @cython.locals(is_due=bint)
    cdef bint _is_due(self, int row) noexcept
    cdef int _grow(self, Py_ssize_t size) except -1
