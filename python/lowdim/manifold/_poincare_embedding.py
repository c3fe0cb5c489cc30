from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.context import execution_context
from lowdim._utils.typing import EdgesLike, Float64Array, RandomStateLike
from lowdim._validation.edges import build_graph
from lowdim._validation.parameters import check_int, draw_seed


class PoincareEmbedding(SavableEstimator):
    """Poincaré embedding of a hierarchy, in which each node is nearest to its ancestors.

    General nodes are embedded near the origin of the ball, and specific ones near the boundary
    (Nickel and Kiela, 2017). If the edges have unequal weights, those are lengths, and distances
    are proportional to path lengths.

    Parameters
    ----------
    n_components : int, default=10
        The dimension of the ball, at least 2.
    direction : {"child_parent", "parent_child", "undirected"} or None, default=None
        The direction of each edge. For "undirected", each node is embedded nearest to its
        neighbors. None means "undirected" for an undirected networkx graph, and otherwise
        "child_parent", but raises an error if that gives more roots than leaves, which suggests
        reversed edges.
    max_iter : int, default=100
        The number of epochs over all (node, ancestor) pairs.
    n_negatives : int, default=25
        The number of hard negatives per node: the nearest unrelated nodes, which repel it. With
        weights, the number of nearest nodes whose path lengths each node preserves.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    verbose : int, default=0
        If true, show a progress bar immediately, even if the output is not a terminal.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components), dtype float64
        The point of each node, strictly inside the unit ball.
    nodes_ : list of length n_nodes
        The node of each row: a networkx graph's own order, integers ascending, or else in order of
        first appearance.
    n_pairs_ : int
        The number of (node, ancestor) pairs, or of (node, neighbor) pairs, that `fit` found.
    length_scale_ : float or None
        The hyperbolic distance per unit of edge weight. None if the edges were unweighted.

    See Also
    --------
    lowdim.CoSNE : Reduce the points to the disk.
    lowdim.metrics.reconstruction_scores : Evaluate the embedding.

    Examples
    --------
    >>> from lowdim import PoincareEmbedding, poincare
    >>> edges = [("cat", "feline"), ("lion", "feline"), ("feline", "mammal"), ("dog", "mammal")]
    >>> model = PoincareEmbedding(random_state=0).fit(edges)
    >>> model.nodes_
    ['cat', 'feline', 'lion', 'mammal', 'dog']
    >>> model.nodes_[poincare.radius(model.embedding_).argmin()]
    'mammal'
    >>> model.add_nodes([("lynx", "feline")]).shape
    (1, 10)
    """

    _fitted_attributes = ("embedding_", "nodes_", "n_pairs_", "length_scale_")

    def __init__(
        self,
        n_components: int = 10,
        *,
        direction: str | None = None,
        max_iter: int = 100,
        n_negatives: int = 25,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.direction = direction
        self.max_iter = max_iter
        self.n_negatives = n_negatives
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, edges: EdgesLike, y: object = None) -> Self:
        """Fit the embedding of the nodes of `edges`.

        Parameters
        ----------
        edges : iterable of tuples, data frame or networkx graph
            Pairs of hashable nodes, in the order of `direction`. A third value or column, or
            networkx's attribute "weight", is the edge's length. The edges need not include their
            transitive closure.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self._build_options()
        graph, nodes = build_graph(edges, self.direction)
        with execution_context(self.n_jobs, verbose=bool(self.verbose)) as context:
            result = _core.poincare_embedding(graph, options, context)
        self.embedding_, self.nodes_, self.n_pairs_ = result.embedding, nodes, result.n_pairs
        self.length_scale_ = result.length_scale
        return self

    def fit_transform(self, edges: EdgesLike, y: object = None) -> Float64Array:
        """Fit the embedding of the nodes of `edges`, and return it.

        Parameters
        ----------
        edges : iterable of tuples, data frame or networkx graph
            Pairs of hashable nodes, in the order of `direction`. A third value or column, or
            networkx's attribute "weight", is the edge's length. The edges need not include their
            transitive closure.
        y : object, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_nodes, n_components), dtype float64
            `embedding_`, in the order of `nodes_`.
        """
        return self.fit(edges).embedding_

    def add_nodes(self, edges: EdgesLike) -> Float64Array:
        """Embed new nodes without moving the others, and append them to `nodes_` and `embedding_`.

        Parameters
        ----------
        edges : iterable of tuples, data frame or networkx graph
            Pairs of nodes, in the order of `direction`, that give each new node a path to a fitted
            one. The fitted edges need not be repeated. The edges must have weights if and only if
            the fitted edges had them.

        Returns
        -------
        ndarray of shape (n_new_nodes, n_components), dtype float64
            The points of the nodes that `nodes_` lacked.
        """
        check_is_fitted(self)
        options = self._build_options()
        graph, nodes = build_graph(edges, self.direction, self.nodes_, allow_new_nodes=True)
        embedding = np.ascontiguousarray(self.embedding_)
        with execution_context(self.n_jobs, verbose=bool(self.verbose)) as context:
            points = _core.embed_new_nodes(graph, embedding, self.length_scale_, options, context)
        self.embedding_, self.nodes_ = np.vstack([embedding, points]), nodes
        return points

    def _build_options(self) -> _core.PoincareEmbeddingOptions:
        options = _core.PoincareEmbeddingOptions()
        for name in ("n_components", "max_iter", "n_negatives"):
            setattr(options, name, check_int(name, getattr(self, name)))
        options.seed = draw_seed(self.random_state)
        return options
