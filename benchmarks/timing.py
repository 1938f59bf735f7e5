"""Timing calls one by one."""

import time

import numpy as np


def each(call, arguments):
    """The milliseconds that *call* takes for each of *arguments*."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        times.append((time.perf_counter() - started) * 1000)
    return times


def seconds(call):
    return each(lambda _: call(), [None])[0] / 1000


def summary(times):
    p50, p99 = np.percentile(times, [50, 99]).tolist()
    mean = float(np.mean(times))
    return {"p50": p50, "p99": p99, "mean": mean, "slowest": max(times), "calls": len(times)}
