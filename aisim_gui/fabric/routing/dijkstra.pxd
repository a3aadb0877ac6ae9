cimport cython

cdef int _SETTLED, _IN_FIFO


@cython.final
cdef class Direction:
    cdef int levels, levels_at_end, state_count
    cdef double[::1] ticks
    cdef int[::1] offsets, arcs, far, root

    @cython.locals(state=int, arc=int)
    cdef int only_arc(self, int node) noexcept


@cython.final
cdef class Search:
    cdef double[::1] ticks
    cdef int[::1] hops, first_tie, next_tie, _states, _slot, _fifo
    cdef int _heap_size, _settled_count, _front, _back, _back_hops
    cdef double _back_ticks
    cdef Direction _direction

    @cython.locals(slot=Py_ssize_t, arc=int, level=int)
    cdef void start(self, Direction direction, int node) noexcept
    cdef bint is_settled(self, int state) noexcept
    @cython.locals(state=int)
    cdef int settle_next(self, double max_ticks, int max_hops) noexcept
    @cython.locals(direction=Direction, position=int, arc=int, far=int, total=double, is_new=bint)
    cdef void _expand(self, int state, double ticks, int hops) noexcept
    @cython.locals(ticks=double, hops=int)
    cdef inline void _queue(self, int state, bint is_new) noexcept
    cdef inline bint _precedes(self, int first, int second) noexcept
    @cython.locals(slot=int)
    cdef inline void _sift_up(self, int state) noexcept
    @cython.locals(slot=int, below=int)
    cdef inline void _sift_down(self, int state) noexcept
    cdef inline void _put(self, int state, int slot) noexcept
