cimport cython

cdef double _NEVER


cdef class Ranked:
    cdef public double key
    cdef public long long order
    cdef public Py_ssize_t slot


@cython.final
cdef class Heap:
    cdef readonly list items

    cpdef void put(self, Ranked item, double key) except *
    @cython.locals(first=Ranked)
    cpdef double least_key(self) noexcept
    @cython.locals(first=Ranked, last=Ranked)
    cpdef object pop(self)
    @cython.locals(items=list, other=Ranked, above=Py_ssize_t, below=Py_ssize_t)
    cdef void _sift(self, Ranked item, Py_ssize_t slot) noexcept


cdef bint _precedes(Ranked first, Ranked second) noexcept
