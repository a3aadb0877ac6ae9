cimport cython

cdef double _NEVER


@cython.final
cdef class RowSet:
    cdef int[::1] rows, has
    cdef Py_ssize_t size

    cdef void grow(self, Py_ssize_t capacity) except *
    cdef void add(self, int row) noexcept
    cdef void clear(self) noexcept


@cython.final
cdef class RowHeap:
    cdef int[::1] slot, _rows
    cdef double[::1] keys
    cdef Py_ssize_t size

    cdef void grow(self, Py_ssize_t capacity) except *
    @cython.locals(key=double)
    cdef double least_key(self) noexcept
    @cython.locals(slot=Py_ssize_t, above=Py_ssize_t)
    cdef void offer(self, int row, double key) noexcept
    @cython.locals(first=int, last=int, key=double, slot=Py_ssize_t, below=Py_ssize_t)
    cdef int pop(self) noexcept
    cdef void _place(self, int row, double key, Py_ssize_t slot) noexcept
