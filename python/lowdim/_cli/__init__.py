"""The `lowdim` command. Slow imports are deferred until the arguments have been validated."""

import gc
import json
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from lowdim._cli.arguments import parse_arguments
from lowdim._cli.path_checks import check_paths
from lowdim._io.report import Report
from lowdim._utils.optional_dependencies import require_extra


def run_program() -> None:
    """The console entry point: runs `main` with the cyclic garbage collector disabled.

    Garbage collection would add 20% to the import time, and the same again at exit.
    """
    gc.disable()
    main()
    gc.freeze()


def main(argv: Sequence[str] | None = None) -> None:
    report = Report()
    arguments = parse_arguments(argv)
    try:
        if arguments.command != "demo":
            check_paths(arguments)
            require_extra("cli", "pyarrow")
        if arguments.command == "demo" or getattr(arguments, "plot", None):
            require_extra("plot", "matplotlib", "pydeck")
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            # Warnings become lines of the report, with no source location.
            warnings.showwarning = lambda message, *_, **__: report.add_message(
                f"Warning: {message}"
            )
            command_module = import_module(f"lowdim._cli.commands.{arguments.command}")
            command_module.run_command(arguments, report)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if arguments.traceback:
            raise
        user_message = isinstance(error, OSError | ValueError | ModuleNotFoundError) and str(error)
        message = user_message or f"{type(error).__name__}: {error}"
        sys.exit(f"lowdim: {' '.join(message.splitlines())}")
    report.flush()
    if arguments.json:
        print(json.dumps(report.to_json()))
