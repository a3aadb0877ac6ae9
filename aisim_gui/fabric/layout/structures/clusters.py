"""Splits a graph into clusters that are densely linked inside, and sparsely to each other."""

from collections import Counter, defaultdict

from aisim_gui.fabric.layout.structures.graph import Graph

_MIN_CLUSTER = 3
_MAX_PASSES = 4


def tight_clusters(graph: Graph) -> list[list[int]] | None:
    """Return the clusters that remain once the links in no triangle, or in no triangle or square, are cut.

    This finds the groups of a dragonfly, and meshes or fat trees that are joined by a few links.
    """
    near = graph.near

    def is_in_triangle(first: int, second: int) -> bool:
        return not near[first].isdisjoint(near[second])

    def is_in_most_triangles(first: int, second: int) -> bool:
        return 2 * len(near[first] & near[second]) > max(most[first], most[second])

    def is_in_short_cycle(first: int, second: int) -> bool:
        return is_in_triangle(first, second) or any(len(near[at] & near[second]) > 1 for at in near[first] - {second})

    most = [max((len(own & near[other]) for other in own), default=0) for own in near]
    for is_inside, most_cut in ((is_in_most_triangles, 0.5), (is_in_short_cycle, 0.12)):
        kept: list[set[int]] = [set() for _ in near]
        for first, second in graph.links():
            if is_inside(first, second):
                kept[first].add(second)
                kept[second].add(first)
        clusters = Graph(graph.pieces, kept).components()
        large = [len(cluster) for cluster in clusters if len(cluster) >= _MIN_CLUSTER]
        is_even = len(large) > 1 and max(large) <= 0.85 * len(graph) <= sum(large)
        if is_even and cluster_links(graph, clusters).total() <= most_cut * graph.link_count():
            return clusters
    return None


def communities(graph: Graph) -> list[list[int]]:
    """Return the clusters of the Louvain method, which raises modularity by moving and then merging pieces.

    networkx has this method, but takes several times as long at thousands of pieces.
    """
    members = [[piece] for piece in range(len(graph))]
    weights = [dict.fromkeys(sorted(near), 1) for near in graph.near]
    while len(set(cluster_of := _moved(weights))) < len(weights):
        number = {cluster: position for position, cluster in enumerate(dict.fromkeys(cluster_of))}
        merged, gathered = [Counter[int]() for _ in number], [list[int]() for _ in number]
        for cluster, own, inside in zip(cluster_of, weights, members, strict=True):
            gathered[number[cluster]] += inside
            for other, weight in own.items():
                merged[number[cluster]][number[cluster_of[other]]] += weight
        members, weights = gathered, list(map(dict, merged))
    return list(map(sorted, members))


def _moved(weights: list[dict[int, int]]) -> list[int]:
    """Move each piece to the neighbouring cluster that raises modularity most, and return each piece's cluster."""
    degrees = [sum(own.values()) for own in weights]
    cluster_of, totals, whole = list(range(len(weights))), degrees.copy(), sum(degrees) or 1
    for _ in range(_MAX_PASSES):
        moves = 0
        for piece, own in enumerate(weights):
            best, share, pull = cluster_of[piece], degrees[piece] / whole, defaultdict[int, int](int)
            for other, weight in own.items():
                if other != piece:
                    pull[cluster_of[other]] += weight
            totals[best] -= degrees[piece]
            most = pull.get(best, 0) - totals[best] * share
            for cluster, weight in pull.items():
                if (gain := weight - totals[cluster] * share) > most:
                    best, most = cluster, gain
            totals[best] += degrees[piece]
            moves += best != cluster_of[piece]
            cluster_of[piece] = best
        if moves <= len(weights) // 100:
            break
    return cluster_of


def cluster_links(graph: Graph, clusters: list[list[int]]) -> Counter[tuple[int, int]]:
    """Count the links between each two clusters."""
    cluster_of = {piece: number for number, cluster in enumerate(clusters) for piece in cluster}
    pairs = ((cluster_of[first], cluster_of[second]) for first, second in graph.links())
    return Counter((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1])
