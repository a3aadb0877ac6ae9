cimport cython

from aisim_gui.engine.packets.pacing cimport Pacing

cdef int CREDIT, EJECTS
cdef long long NEVER


@cython.final
cdef class Network(Pacing):
    cdef readonly bint is_deadlocked
    cdef long long[::1] _offer_cycle, _offer_tag
    cdef int[::1] _offer_step
    cdef long long _offers_taken
    cdef int _offer_flits

    cpdef void run(self, long long until, long long work=*, bint stops_on_arrival=*) except *
    @cython.locals(cycle="long long", flits=int)
    cdef long long _take_offers(self) except *
    @cython.locals(is_first_pass=bint, moved="long long")
    cdef int _send_and_allocate(self) except -1
    cdef int _deliver(self) except -1
