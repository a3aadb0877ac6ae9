cimport cython


@cython.final
cdef class Rows:
    cdef Py_ssize_t width, size
    cdef double[::1] _values

    cdef int put(self, double value) except -1
    cpdef Py_ssize_t count(self) noexcept
    @cython.locals(value=double)
    cdef double at(self, Py_ssize_t row, Py_ssize_t column) noexcept
    cdef void add(self, Py_ssize_t row, Py_ssize_t column, double value) noexcept
    cdef void _grow(self) except *
