cimport cython

from aisim_gui.engine.flow.bundle cimport Bundle
from aisim_gui.engine.flow.drain cimport Drain
from aisim_gui.engine.flow.flows cimport Flows
from aisim_gui.engine.flow.max_min cimport MaxMin
from aisim_gui.engine.flow.metering cimport LoadRecord
from aisim_gui.engine.flow.places cimport Places
from aisim_gui.engine.flow.row_sets cimport RowSet
from aisim_gui.engine.heap cimport Heap, Ranked

cdef double _NEVER, _TOLERANCE, _MIN_MEANS_PER_PLACE


@cython.final
cdef class Sharing:
    cdef long long _exact_rows, _changes_before_bundling, _min_bundled
    cdef readonly double averaged_from_ns
    cdef Places _places
    cdef Flows _flows
    cdef MaxMin _solver
    cdef list _by_flow, _steady, _changed_bundles
    cdef dict _bundles
    cdef Heap _endings
    cdef LoadRecord _loads
    cdef RowSet _changed_numbers
    cdef double _first_ns

    @cython.locals(drain=Drain)
    cdef Drain start(self, double nbytes, double narrowest_gbs, double start_ns, Py_ssize_t expected_places)
    @cython.locals(bundle=Bundle)
    cdef int add(self, Drain drain, int number, double weight) except -1
    cdef int pace(self, Drain drain, double rate_gbs) except -1
    cdef double next_end_ns(self) noexcept
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef Drain pop_ended(self)
    cdef int forget(self, Drain drain) except -1
    @cython.locals(bundle=Bundle, changed_count=Py_ssize_t)
    cdef Py_ssize_t share(self, double now_ns) except -1
    cpdef final_loads(self)
    cdef void _pass_on_changes(self) noexcept
    @cython.locals(load_gbs=double, means_per_place=double)
    cdef int _record_loads(self, double now_ns) except -1
    @cython.locals(bundle=Bundle, any_revised=bint)
    cdef bint _bundles_revised(self, double now_ns) except -1
    @cython.locals(drain=Drain, bundle=Bundle)
    cdef int _take_new_rates(self, double now_ns) except -1
    @cython.locals(bundle=Bundle)
    cdef int _bundle(self, Drain drain) except -1
    cdef void _schedule(self, Bundle bundle) except *
    cdef int _register(self, Py_ssize_t flow, Ranked item) except -1
