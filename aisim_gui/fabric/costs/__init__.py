"""What a fabric costs to build: its bisection bandwidth, ports, links and wire."""
