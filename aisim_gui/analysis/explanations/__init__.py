"""Why a run took as long as it did, and how two runs differ."""
