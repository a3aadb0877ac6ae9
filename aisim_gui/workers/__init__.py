"""Worker processes, with progress and cancelling. They know nothing about chips."""
