import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from limits import parse
from limits.storage import storage_from_string
from limits.strategies import STRATEGIES

from checks import PATIENCE, URL, eventually, main

storage = storage_from_string(URL)
hourly = parse("10/hour")


def for_each_strategy(check):
    def run(self):
        self.assertIn("moving-window", STRATEGIES)
        for name, strategy in STRATEGIES.items():
            with self.subTest(name):
                storage.reset()
                check(self, strategy(storage))

    return run


class Limits(unittest.TestCase):
    @for_each_strategy
    def test_limit_is_hit(self, limiter):
        self.assertEqual([limiter.hit(hourly, "ann") for _ in range(12)], [True] * 10 + [False] * 2)
        self.assertFalse(limiter.test(hourly, "ann"))
        self.assertTrue(limiter.hit(hourly, "bob"))

    @for_each_strategy
    def test_cost_and_statistics(self, limiter):
        self.assertTrue(limiter.hit(hourly, "ann", cost=7))
        reset, remaining = limiter.get_window_stats(hourly, "ann")
        self.assertEqual(remaining, 3)
        self.assertAlmostEqual(reset, time.time() + 3600, delta=PATIENCE)
        self.assertFalse(limiter.hit(hourly, "ann", cost=4))

    @for_each_strategy
    def test_concurrent_hits_share_the_limit(self, limiter):
        with ThreadPoolExecutor(8) as threads:
            self.assertEqual(sum(threads.map(lambda _: limiter.hit(hourly, "ann"), range(80))), 10)

    @for_each_strategy
    def test_window_ends(self, limiter):
        limit, started = parse("1/second"), time.monotonic()
        self.assertTrue(limiter.hit(limit, "ann"))
        eventually("the window to end", lambda: limiter.test(limit, "ann"))
        self.assertGreater(time.monotonic() - started, 0.9)
        self.assertTrue(limiter.hit(limit, "ann"))

    @for_each_strategy
    def test_clear_and_reset(self, limiter):
        for user in "ann", "bob":
            limiter.hit(hourly, user, cost=10)
        limiter.clear(hourly, "ann")
        self.assertEqual([limiter.test(hourly, user) for user in ("ann", "bob")], [True, False])
        self.assertEqual(storage.reset(), 1)
        self.assertTrue(limiter.test(hourly, "bob"))


main()
