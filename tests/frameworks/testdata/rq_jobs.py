import time

from rq import get_current_job


def add(a, b):
    return a + b


def divide(a, b):
    return a / b


def now():
    return time.time()


def double_dependency():
    return 2 * get_current_job().dependency.return_value()


def succeed_on_third_try():
    job = get_current_job()
    tries = job.connection.incr(f"tries:{job.id}")
    if tries < 3:
        raise RuntimeError("not yet")
    return tries


def hang():
    job = get_current_job()
    job.connection.set(f"hanging:{job.id}", 1)
    time.sleep(60)
