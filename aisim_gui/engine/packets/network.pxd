cimport cython

from aisim_gui.engine.packets.terminals cimport Terminals

cdef int CREDIT, EJECTS
cdef long long NEVER


@cython.final
cdef class Network(Terminals):
    cdef readonly bint is_deadlocked
    cdef long long[::1] _offer_cycle, _offer_tag
    cdef int[::1] _offer_step
    cdef long long _offers_taken
    cdef int _offer_flits

    cpdef void run(self, long long until, long long work=*, bint stops_on_arrival=*) except *
    @cython.locals(cycle="long long")
    cdef long long _take_offers(self) except *
    @cython.locals(is_first_pass=bint)
    cdef int _send_and_allocate(self) except -1
    cdef int _deliver(self) except -1
