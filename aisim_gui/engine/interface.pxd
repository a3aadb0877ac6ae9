from aisim_gui.engine.clock cimport Activity


cdef class Engine:
    cpdef void bind(self) except *
    cpdef void send(self, Activity activity) except *
    cpdef void resume(self, Activity activity) except *
    cpdef double next_event_ns(self) except? -1
    cpdef void begin_tick(self) except *
    cpdef long long end_tick(self) except -1
    cpdef loads(self)
