"""The exception for invalid input, and the typed parts of its message."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import SupportsIndex

__all__ = ["InputError"]


@dataclass(frozen=True)
class Parameter:
    """The name of the invalid argument or option."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Row:
    index: int

    def __str__(self) -> str:
        return str(self.index)


@dataclass(frozen=True)
class Column:
    """An index, or a DataFrame's column label."""

    key: Hashable

    def __str__(self) -> str:
        return repr(self.key)


@dataclass(frozen=True)
class Suggestion:
    """An option's value that would avoid the error."""

    name: str
    value: str

    def __str__(self) -> str:
        return f'{self.name}="{self.value}"'


type MessagePart = str | Parameter | Row | Column | Suggestion


class InputError(ValueError):
    """The `ValueError` for an invalid argument or option, with its location as attributes.

    An attribute is None if the message does not name it. The error can be pickled.

    Parameters
    ----------
    *parts : str or message part
        The parts of the message, which is their concatenation. The first typed part of each kind
        gives the corresponding attribute.

    Attributes
    ----------
    parameter : str or None
        The name of the argument or option, such as "X" or "perplexity".
    row : int or None
        The index of the invalid row, from 0.
    column : int, column label or None
        The index of the invalid column, or its label if a data frame's column is not numeric.
    parts : tuple
        The parts of the message.

    Examples
    --------
    >>> from lowdim import PCA
    >>> from lowdim.errors import InputError
    >>> try:
    ...     PCA().fit([[1, 2], [3, 4], [5, float("nan")]])
    ... except InputError as error:
    ...     print(error.parameter, error.row, error.column)
    X 2 1
    """

    def __init__(self, *parts: MessagePart) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts
        self.parameter = next((part.name for part in parts if isinstance(part, Parameter)), None)
        self.row = next((part.index for part in parts if isinstance(part, Row)), None)
        self.column = next((part.key for part in parts if isinstance(part, Column)), None)

    def map_rows(self, convert_index: Callable[[int], SupportsIndex]) -> InputError:
        """Convert the row indices of the error, such as from a block's to the whole array's.

        Parameters
        ----------
        convert_index : callable
            A function from an old row index to the new one.

        Returns
        -------
        InputError
            A copy with the new indices in its message and in `row`.
        """
        return InputError(
            *(
                Row(int(convert_index(part.index))) if isinstance(part, Row) else part
                for part in self.parts
            )
        )
