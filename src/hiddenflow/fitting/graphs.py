"""Hide the cost of launching many small CUDA kernels: replay them from a graph, and run independent ones at once."""

from collections.abc import Callable, Sequence

import torch


class Replay:
    """Does the same work at every call. After `plain_calls`, in which the work makes its tensors, a graph does it."""

    def __init__(self, plain_calls: int, is_possible: bool) -> None:
        self.plain_calls, self.is_possible = plain_calls, is_possible
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, work: Callable[[], None]) -> None:
        if self.is_possible and not self.plain_calls and self.graph is None:
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                work()
        if self.graph is None:
            work()
            self.plain_calls -= 1
        else:
            self.graph.replay()


def side_by_side(jobs: Sequence[Callable[[], None]], streams: Sequence[torch.cuda.Stream]) -> None:
    """Each job on its own stream, after all earlier work and before any later. With no streams, one after another."""
    if not streams:
        for job in jobs:
            job()
        return
    main, used = torch.cuda.current_stream(), streams[: len(jobs)]
    for job, stream in zip(jobs, used, strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            job()
    for stream in used:
        main.wait_stream(stream)
