cimport cython

from aisim_gui.engine.flow.bundle cimport Bundle
from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.max_min cimport MaxMin, Flow
from aisim_gui.engine.flow.metering cimport LoadRecord, Meter, PriorityPlace
from aisim_gui.fabric.routing.heap cimport Heap

cdef double _NEVER, _TOLERANCE, _MIN_MEANS_PER_PLACE


@cython.final
cdef class Sharing:
    cdef long long _exact_rows, _changes_before_bundling, _min_bundled
    cdef readonly double averaged_from_ns
    cdef object _bw_gbs
    cdef list _places, _used, _changed, _due, _steady, _changed_bundles
    cdef dict _solvers, _bundles
    cdef Heap _endings
    cdef LoadRecord _loads
    cdef double _first_ns

    @cython.locals(meter=Meter, bundle=Bundle)
    cdef void add(self, Drain drain, Py_ssize_t number, double weight) except *
    cdef void pace(self, Drain drain, double rate_gbs) except *
    cdef double next_end_ns(self) noexcept
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef Drain pop_ended(self)
    @cython.locals(meter=Meter, bundle=Bundle, load_gbs=double, changed_count=Py_ssize_t)
    cdef Py_ssize_t share(self, double now_ns) except -1
    @cython.locals(meter=Meter)
    cpdef final_loads(self)
    @cython.locals(place=PriorityPlace, changed_count=Py_ssize_t)
    cdef Py_ssize_t _solve(self, MaxMin solver, double now_ns) except -1
    @cython.locals(flow=Flow, bundle=Bundle, any_revised=bint)
    cdef bint _bundles_revised(self, MaxMin solver, double now_ns) except -1
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef void _take_new_rates(self, MaxMin solver, double now_ns) except *
    @cython.locals(bundle=Bundle)
    cdef void _bundle(self, MaxMin solver, Drain drain) except *
    cdef void _schedule(self, Bundle bundle) except *
    cdef void _unschedule(self, Flow flow) except *
    @cython.locals(solver=MaxMin)
    cdef MaxMin _due_solver(self, int priority)
    @cython.locals(higher=PriorityPlace, place=PriorityPlace, added=PriorityPlace)
    cdef PriorityPlace _place_for(self, Meter meter, int priority)
