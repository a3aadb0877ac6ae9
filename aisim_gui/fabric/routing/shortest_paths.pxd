cimport cython

from aisim_gui.fabric.routing.dijkstra cimport Direction, Search

cdef double _NEVER


@cython.final
cdef class ShortestPaths:
    cdef int[::1] arcs
    cdef int arc_count, hop_count, _root_count, _oldest, _unsettled
    cdef Direction _onward, _backward
    cdef list _searches, _cached_keys
    cdef long long[::1] _misses, _marks
    cdef long long _stamp
    cdef double _best_ticks
    cdef double[::1] _last_ticks

    @cython.locals(onward=int, backward=int)
    cdef bint prefers_backward(self, int src, int dst) noexcept
    @cython.locals(outward=Direction, inward=Direction, origin=int, goal=int, search=Search, position=int, mirror=int)
    cdef bint find(self, int src, int dst, bint backward) except -1
    @cython.locals(key=int, search=Search, oldest=int)
    cdef Search _search_from(self, Direction direction, int node, bint backward)
    @cython.locals(only_arc=int, lead_ticks=double, last_ticks=double, unsettled=int, state=int, position=int, arc=int)
    cdef void _search_to_goal(self, Search search, Direction outward, Direction inward, int origin, int goal) noexcept
    @cython.locals(first_state=int, last_ticks=double, state=int, position=int, arc=int, far=int)
    cdef double _scan_goal_arcs(self, Search search, Direction inward, int origin, int goal, double lead_ticks) noexcept
    cdef inline void _improve(self, double ticks, int hops) noexcept
    cdef inline void _offer(self, int arc, double ticks, int hops) noexcept
    @cython.locals(begin=int, end=int, position=int, state=int, arc=int, _=int)
    cdef void _gather(self, Search search, Direction inward) noexcept
