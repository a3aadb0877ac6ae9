"""Where the points of a sweep run: in this process, in several, or on a Dask cluster."""
