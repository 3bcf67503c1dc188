"""How much of the machine other programs leave to this one."""

import time

import psutil


class Load:
    def __init__(self) -> None:
        self.since, self.used = time.perf_counter(), _used_by_others()

    def free_cores(self) -> int:
        """Count the cores that no other program has used since the last count."""
        now, used = time.perf_counter(), _used_by_others()
        taken = (used - self.used) / (now - self.since)
        self.since, self.used = now, used
        return round((psutil.cpu_count() or 1) - taken)


def free_cores() -> int:
    """Watch the machine for a fifth of a second, and count them."""
    load = Load()
    time.sleep(0.2)
    return load.free_cores()


def _used_by_others() -> float:
    """Return seconds, summed over the cores. They go up in ticks of about 0.01."""
    machine = psutil.cpu_times()
    return machine.user + machine.system - time.process_time()
