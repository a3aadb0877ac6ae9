cimport cython

cdef int STEP_NEXT, STEP_PORT

@cython.locals(first=int, count=int, step=int, port=int, cycles=double, time_ns=double, pace=double)
cdef int _fill(int[:, ::1] steps, double[:, ::1] by_port, double[:, ::1] totals, int[::1] pending) except -1
