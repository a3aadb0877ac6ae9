cimport cython

from aisim_gui.engine.flow.bundle cimport Bundle
from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.max_min cimport MaxMin, Flow, Place
from aisim_gui.engine.rows cimport Rows
from aisim_gui.fabric.routing.heap cimport Heap

cdef double _NEVER, _TOLERANCE, _MIN_MEANS_PER_PLACE

cdef class _PriorityPlace


@cython.final
cdef class _Meter:
    cdef Py_ssize_t number
    cdef _PriorityPlace highest
    cdef double bw_gbs, metered_gbs, metered_ns, span_bytes, span_ns

    @cython.locals(load_gbs=double, place=_PriorityPlace)
    cdef double load_gbs(self) noexcept


@cython.final
cdef class _PriorityPlace(Place):
    cdef int priority
    cdef _Meter meter
    cdef _PriorityPlace lower
    cdef double whole_gbs

    cdef bint is_idle(self) noexcept
    @cython.locals(left_gbs=double)
    cdef double left_gbs(self) noexcept


@cython.final
cdef class Sharing:
    cdef long long _exact_rows, _metered, _changes_before_bundling, _min_bundled
    cdef readonly double averaged_from_ns
    cdef object _bw_gbs
    cdef list _places, _used, _changed, _due, _steady
    cdef dict _solvers, _bundles
    cdef Heap _endings
    cdef Rows _loads
    cdef double _first_ns

    @cython.locals(meter=_Meter)
    cdef void add(self, Drain drain, Py_ssize_t number, double weight) except *
    cdef void pace(self, Drain drain, double rate_gbs) except *
    cdef double next_end_ns(self) noexcept
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef Drain pop_ended(self)
    @cython.locals(meter=_Meter, span_ns=double, load_gbs=double, changed_count=Py_ssize_t)
    cdef Py_ssize_t share(self, double now_ns) except -1
    @cython.locals(meter=_Meter)
    cpdef final_loads(self)
    @cython.locals(place=_PriorityPlace, changed_count=Py_ssize_t)
    cdef Py_ssize_t _solve(self, MaxMin solver, double now_ns) except -1
    @cython.locals(flow=Flow, bundle=Bundle, any_split=bint)
    cdef bint _bundles_split(self, MaxMin solver, double now_ns) except -1
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef void _take_new_rates(self, MaxMin solver, double now_ns) except *
    @cython.locals(bundle=Bundle)
    cdef void _bundle(self, MaxMin solver, Drain drain) except *
    cdef void _schedule(self, Bundle bundle) except *
    cdef void _unschedule(self, Flow flow) except *
    @cython.locals(solver=MaxMin)
    cdef MaxMin _due_solver(self, int priority)
    @cython.locals(higher=_PriorityPlace, place=_PriorityPlace, added=_PriorityPlace)
    cdef _PriorityPlace _place_for(self, _Meter meter, int priority)
    cdef void _meter(self, _Meter meter, double now_ns, double span_ns) except *
    cdef void _close_span(self, _Meter meter, double end_ns) except *
    cdef void _write(self, _Meter meter, double time_ns, double load_gbs) except *
