"""The panels for choosing a design: the table of designs against workloads, and two runs side by side."""
