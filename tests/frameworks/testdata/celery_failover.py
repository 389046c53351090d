"""Sends tasks until the key "enough" exists, and checks that each ran once and returned its result."""

import time
import unittest

from celery_tasks import app, record
from checks import PATIENCE, main


class Failover(unittest.TestCase):
    def test_no_task_is_lost(self):
        server, results = app.backend.client, []
        while not server.exists("enough"):
            results.append(record.delay(len(results)))
            time.sleep(0.005)
        numbers = list(range(len(results)))
        self.assertEqual([result.get(PATIENCE) for result in results], numbers)
        self.assertEqual(sorted(map(int, server.lrange("done", 0, -1))), numbers)


main()
