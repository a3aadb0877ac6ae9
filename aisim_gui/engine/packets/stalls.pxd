cimport cython

cdef int BLAMED, GRANTED_AT, HELD, LEFT_AT, OUT_VC
cdef int _VOTES, _COUNTED_UNTIL
cdef Py_ssize_t _WIDTH


@cython.final
cdef class Stalls:
    cdef long long[::1] _values
    cdef int[::1] _noted
    cdef Py_ssize_t _used, _noted_count
    cdef dict _spare

    cdef void note_grant(self, int record, int vc, long long cycle) noexcept
    cdef void note_departure(self, int record, long long cycle) noexcept
    cdef void count_held(self, int record, long long cycles) noexcept
    cdef int note(self, int record, int kind, int blamed) except -1
    @cython.locals(at=Py_ssize_t)
    cdef void count_noted(self, long long begin, long long end) noexcept
    cdef void count(self, int record, int kind, int blamed, long long begin, long long end) noexcept
