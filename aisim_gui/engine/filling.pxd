cimport cython

from aisim_gui.fabric.heap cimport Heap, Ranked

cdef double UNLIMITED, SAME


cdef class Place(Ranked):
    cdef double bw_gbs, level_gbs, top_weight, below_gbs
    cdef list uses
    cdef long long held_in_round
    cdef bint disturbed, changed

    cdef double load_gbs(self) noexcept


cdef class Flow(Ranked):
    cdef list uses
    cdef readonly double rate_gbs
    cdef bint changed


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Use:
    cdef Flow flow
    cdef Place place
    cdef double weight, lost_ns
    cdef Py_ssize_t position
    cdef bint on_top, blamed


@cython.final
cdef class Filling:
    cdef list changed_flows, changed_places, _disturbed
    cdef Heap _due
    cdef long long _round

    @cython.locals(use=Use)
    cpdef void attach(self, Flow flow, Place place, double weight) except *
    @cython.locals(use=Use, last=Use, place=Place)
    cpdef void detach(self, Flow flow) except *
    @cython.locals(place=Place, water_gbs=double, due_gbs=double, full_gbs=double)
    cpdef void fill(self) except *
    @cython.locals(use=Use, flow=Flow, lets_go=bint, top_weight=double, below_gbs=double)
    cdef void _act(self, Place place, double full_gbs) except *
    @cython.locals(use=Use, place=Place, before_gbs=double)
    cdef void _set_rate(self, Flow flow, double rate_gbs) except *
    cdef void _note(self, Flow flow) except *
    cdef void _disturb(self, Place place) except *
    @cython.locals(place=Place)
    cdef void _queue_disturbed(self) except *


cdef void _count(Use use, double rate_gbs, double sign) noexcept
cdef double _earliest_due_gbs(Place place) noexcept
@cython.locals(use=Use, rising_weight=double, stopped_gbs=double, fastest_gbs=double, slowest_rising_gbs=double)
cdef double _full_at_gbs(Place place, double level_gbs) noexcept
