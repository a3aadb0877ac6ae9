"""Finding which change to a chip helps most, by trying each one."""
