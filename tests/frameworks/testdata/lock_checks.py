import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from redis import Redis
from redis.exceptions import LockNotOwnedError

from checks import PATIENCE, URL, main

redis = Redis.from_url(URL)


class Lock(unittest.TestCase):
    def test_held_lock_is_refused_until_released(self):
        holder, rival = redis.lock("held"), redis.lock("held")
        self.assertTrue(holder.acquire())
        self.assertFalse(rival.acquire(blocking=False))
        self.assertEqual((holder.owned(), rival.owned(), rival.locked()), (True, False, True))
        holder.release()
        self.assertTrue(rival.acquire(blocking=False))

    def test_contenders_lose_no_update(self):
        def increment(_):
            with redis.lock("contended", blocking_timeout=PATIENCE):
                count = int(redis.get("count") or 0)
                time.sleep(0.002)  # without the lock, others would read the same count meanwhile
                redis.set("count", count + 1)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(increment, range(100)))
        self.assertEqual(redis.get("count"), b"100")

    def test_extend_and_reacquire(self):
        with redis.lock("extended", timeout=100) as lock:
            lock.extend(200)
            self.assertAlmostEqual(redis.ttl("extended"), 300, delta=PATIENCE)
            lock.extend(200, replace_ttl=True)
            self.assertAlmostEqual(redis.ttl("extended"), 200, delta=PATIENCE)
            lock.reacquire()
            self.assertAlmostEqual(redis.ttl("extended"), 100, delta=PATIENCE)

    def test_expired_lock_passes_to_a_rival(self):
        holder, rival = redis.lock("expiring", timeout=0.3), redis.lock("expiring")
        self.assertTrue(holder.acquire())
        self.assertTrue(rival.acquire(blocking_timeout=PATIENCE))
        self.assertRaises(LockNotOwnedError, holder.extend, 10)
        self.assertRaises(LockNotOwnedError, holder.release)
        self.assertTrue(rival.owned())


main()
