"""One module for each subcommand, which has its name and defines `run_command`."""
