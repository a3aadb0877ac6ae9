cimport cython

cdef double _NEVER


cdef class Ranked:
    cdef public double key
    cdef public long long order
    cdef public Py_ssize_t slot


@cython.final
cdef class Heap:
    cdef list items
    cdef Py_ssize_t size
    cdef double least_key

    cdef int put(self, Ranked item, double key) except -1
    @cython.locals(first=Ranked, last=Ranked)
    cdef object pop(self)
    cdef int remove(self, Ranked item) except -1
    @cython.locals(items=list, other=Ranked, above=Py_ssize_t, below=Py_ssize_t, was_first=bint)
    cdef void _sift(self, Ranked item, Py_ssize_t slot) noexcept


cdef bint _precedes(Ranked first, Ranked second) noexcept
