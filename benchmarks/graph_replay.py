"""The host's time for one replay of a captured training step, on the simulated GPU.

Usage: graph_replay.py LAYERS. It captures the step when it reads its first line. For each line it replays it,
and prints the processor time of the launch, and that of the wait in which nanwatch reads the results. The
simulated driver takes far longer over the nodes, so its time in cuGraphLaunch is left out.
"""

import ctypes
import sys
import time

import torch
from training_step import unseen_wait

CUPTI_DRIVER_DOMAIN, CUPTI_GRAPH_LAUNCH = 1, 514
driver_times: list[float] = []  # at each entry and exit
Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
note_driver_time = Callback(lambda *_: driver_times.append(time.thread_time()))


def time_graph_launches() -> None:
    cupti, subscriber = ctypes.CDLL("libcupti.so.12"), ctypes.c_void_p()
    cupti.cuptiSubscribe(ctypes.byref(subscriber), note_driver_time, None)
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_DRIVER_DOMAIN, CUPTI_GRAPH_LAUNCH)


def main() -> None:
    layer = torch.nn.TransformerEncoderLayer(8, 2, 8, 0.0, batch_first=True, norm_first=True)
    model = torch.nn.TransformerEncoder(layer, int(sys.argv[1]), enable_nested_tensor=False).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    batch, graph, run_kernels = torch.randn(1, 2, 8).cuda(), torch.cuda.CUDAGraph(), unseen_wait()

    def step() -> None:
        optimizer.zero_grad()
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            model(batch).square().mean().backward()
        optimizer.step()

    with torch.cuda.stream(torch.cuda.Stream()):
        step()
    torch.cuda.synchronize()
    time_graph_launches()
    for number, _ in enumerate(sys.stdin):
        if number == 0:
            with torch.cuda.graph(graph):
                step()
        batch.neg_()
        start = time.thread_time()
        graph.replay()
        launched = time.thread_time()
        run_kernels()
        finished = time.thread_time()
        torch.cuda.synchronize()
        waited = time.thread_time() - finished
        entered, left = driver_times[2 * number :]
        print(launched - start - (left - entered), waited, flush=True)


main()
