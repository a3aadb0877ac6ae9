cimport cython

from aisim_gui.fabric.routing.shortest_paths cimport ShortestPaths

cdef double _UNLIMITED


@cython.final
cdef class PathSelector:
    cdef ShortestPaths _paths
    cdef int _levels
    cdef int[::1] _tail, _head, _place, _first_step, _next_step
    cdef double[::1] _arc_gbs, _place_gbs, _onward_gbs
    cdef list _onward_routes
    cdef long long[::1] _places
    cdef Py_ssize_t _written

    @cython.locals(count=Py_ssize_t, position=Py_ssize_t)
    cpdef tuple route(self, int src, int dst, double enough_gbs)
    @cython.locals(pair=Py_ssize_t, before=Py_ssize_t)
    cpdef void write_widest(
        self, long long[::1] sources, long long[::1] targets, unsigned char[::1] backward, unsigned char[::1] is_local,
        long long[::1] lengths,
    ) except *
    @cython.locals(paths=ShortestPaths)
    cpdef int write_spread(self, int src, int dst, object seed, int max_routes) except -1
    @cython.locals(paths=ShortestPaths, position=int, state=int, arc=int, chosen=int, widest_gbs=double, _=int)
    cdef void _write_widest(self, int src, int dst, double enough_gbs) except *
    @cython.locals(head=int, onward_gbs=double, arc_gbs=double)
    cdef inline double _gbs_via(self, int arc, int dst) noexcept
    @cython.locals(paths=ShortestPaths, arcs=list, position=int, arc=int)
    cdef void _count_routes(self, int dst) except *
    @cython.locals(head=int)
    cdef inline object _routes_via(self, int arc, int dst)
    @cython.locals(state=int, arc=int, _=int)
    cdef void _write_numbered(self, int src, int dst, object number) except *
    @cython.locals(state=int)
    cdef inline int _push_step(self, int arc) noexcept
    @cython.locals(needed=Py_ssize_t)
    cdef void _begin_route(self, int src, int hops) except *
    @cython.locals(head=int)
    cdef inline int _write_hop(self, int arc) noexcept
