cimport cython

from aisim_gui.fabric.routing.heap cimport Heap, Ranked

cdef double UNLIMITED, _TOLERANCE

cdef class Use


cdef class Place(Ranked):
    cdef double bw_gbs, level_gbs, top_weight, below_gbs
    cdef Use first_use
    cdef long long held_in_round, raised_in_round
    cdef int top_count
    cdef bint disturbed, changed

    cdef double load_gbs(self) noexcept


cdef class Flow(Ranked):
    cdef Use first_use, last_use
    cdef readonly double rate_gbs
    cdef bint changed, bottlenecks_moved

    @cython.locals(use=Use)
    cdef Use add_use(self, Place place, double weight)
    @cython.locals(use=Use, places=list)
    cdef frozenset top_places(self)


@cython.final
@cython.trashcan(True)
@cython.freelist(256)
cdef class Use:
    cdef Flow flow
    cdef Place place
    cdef double weight, lost_ns
    cdef Use next_of_flow, previous_of_flow, next_at_place, previous_at_place
    cdef int count
    cdef bint on_top, blamed

    cdef void link(self) noexcept
    @cython.locals(place=Place)
    cdef void unlink(self) noexcept
    cdef void add_to_totals(self, double rate_gbs, double sign) noexcept


@cython.final
cdef class MaxMin:
    cdef list changed_flows, changed_places, _disturbed
    cdef Heap _pending
    cdef long long _round
    cdef bint is_due

    @cython.locals(first=Use)
    cpdef void attach(self, Flow flow, Place place, double weight) except *
    @cython.locals(use=Use)
    cpdef void detach(self, Flow flow) except *
    @cython.locals(use=Use)
    cdef void restart(self, Flow flow) except *
    cdef void resize(self, Place place, double bw_gbs) except *
    @cython.locals(place=Place, water_gbs=double, due_gbs=double, full_gbs=double)
    cpdef void fill(self) except *
    @cython.locals(use=Use, flow=Flow, releases=bint, guesses=bint, level_gbs=double, top_weight=double, below_gbs=double)
    cdef int _update_level(self, Place place, double full_gbs) except -1
    @cython.locals(use=Use, place=Place, before_gbs=double)
    cdef int _set_rate(self, Flow flow, double rate_gbs) except -1
    cdef int _mark_changed(self, Flow flow) except -1
    cdef int disturb(self, Place place) except -1
    @cython.locals(place=Place)
    cdef int _queue_disturbed(self) except -1


cdef double _earliest_due_gbs(Place place) noexcept
@cython.locals(use=Use, rising_weight=double, stopped_gbs=double, fastest_gbs=double, slowest_rising_gbs=double)
cdef double _full_at_gbs(Place place, double level_gbs) noexcept
