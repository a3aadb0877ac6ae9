"""The routes of packets, and the VC classes that keep them free of deadlock."""
