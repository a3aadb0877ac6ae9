"""The Kernel lab panel."""
