"""The parts beside the canvas that inspect and edit the chip and its workload."""
