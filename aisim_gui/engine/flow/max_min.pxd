cimport cython

from aisim_gui.engine.flow.flows cimport Flows
from aisim_gui.engine.flow.places cimport Places
from aisim_gui.engine.flow.row_sets cimport RowHeap

cdef double _UNLIMITED, _TOLERANCE


@cython.final
cdef class MaxMin:
    cdef Flows flows
    cdef Places places
    cdef double _priority, _round

    cdef int attach(self, int flow, int place, double weight) except -1
    @cython.locals(use=int)
    cdef void detach(self, int flow) noexcept
    @cython.locals(use=int)
    cdef void restart(self, int flow) noexcept
    cdef void resize(self, int place, double bw_gbs) noexcept
    @cython.locals(highest=double)
    cdef bint next_priority(self) noexcept
    @cython.locals(pending=RowHeap, water_gbs=double, due_gbs=double, next_gbs=double, full_gbs=double)
    cdef void fill(self) noexcept
    @cython.locals(releases=bint, level_gbs=double, top_weight=double, below_gbs=double, top_count=int, use=int)
    cdef void _update_level(self, int place, double full_gbs) noexcept
    @cython.locals(before_gbs=double, use=int, on_top=bint)
    cdef void _set_rate(self, int flow, double rate_gbs) noexcept
    cdef void _queue_disturbed(self) noexcept
    @cython.locals(level_gbs=double)
    cdef double _earliest_due_gbs(self, int place) noexcept
    @cython.locals(rising_weight=double, stopped_gbs=double, fastest_gbs=double, slowest_rising_gbs=double, use=int)
    cdef double _full_at_gbs(self, int place, double level_gbs) noexcept
