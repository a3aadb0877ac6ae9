cimport cython

from aisim_gui.engine.rows cimport Rows

cdef double _NEVER


@cython.final
cdef class LoadRecord:
    cdef Py_ssize_t metered
    cdef double span_ns
    cdef double[::1] load_gbs, since_ns, _span_bytes, _span_start_ns
    cdef Rows rows

    cdef int record(self, int number, double now_ns) except -1
    cdef object final_columns(self)
    cdef int _close_span(self, int number, double end_ns) except -1
    cdef int _write(self, int number, double time_ns, double load_gbs) except -1
