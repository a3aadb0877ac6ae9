"""Explains the replay of a profiler trace: its streams, steps, operators and critical path."""
