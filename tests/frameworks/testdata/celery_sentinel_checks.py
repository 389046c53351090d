"""Runs tasks, kills the master, and goes on with the same producer and worker."""

import os
import signal
import unittest

from celery_sentinel_tasks import add, app
from checks import PATIENCE, eventually, main


class Failover(unittest.TestCase):
    def run_tasks(self):
        results = [add.delay(n, 1) for n in range(20)]
        self.assertEqual([result.get(PATIENCE) for result in results], list(range(1, 21)))

    def test_tasks_outlast_the_master(self):
        self.run_tasks()
        # No worker takes these before the master is killed.
        waiting = [add.apply_async((n, 100), queue="later") for n in range(20)]

        os.kill(int(os.environ["MASTER_PID"]), signal.SIGKILL)
        self.run_tasks()
        eventually("the worker to take the queue", lambda: app.control.add_consumer("later", reply=True, limit=1))
        self.assertEqual([result.get(PATIENCE) for result in waiting], list(range(100, 120)))


main()
