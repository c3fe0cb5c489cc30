"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise ModuleNotFoundError(
                f'{module} is required: install lowdim with its "{extra}" extra', name=module
            )
