"""Each feature timed beside its fastest peer. Run `python -m benchmarks`."""
