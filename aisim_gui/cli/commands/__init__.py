"""The subcommands of `aisim`, grouped by subject."""
