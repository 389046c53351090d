"""Uses redis-py's Sentinel mode, kills the master, and goes on with the same objects."""

import os
import signal
import unittest
from urllib.parse import urlparse

from redis import ConnectionError, Sentinel

from checks import URL, eventually, main

SHARED_KEYS = os.environ["SHARED_KEYS"] == "true"


def once_reconnected(call):
    """A command that is sent to a dead node fails, as it does with Redis."""
    try:
        return call()
    except ConnectionError:
        return None


class Failover(unittest.TestCase):
    def test_client_and_subscriber_move(self):
        sentinel = Sentinel([(url.hostname, url.port) for url in map(urlparse, URL.split(";"))])
        master, replica = sentinel.master_for("mymaster"), sentinel.slave_for("mymaster")
        first = sentinel.discover_master("mymaster")
        subscriber = master.pubsub(ignore_subscribe_messages=True)
        subscriber.subscribe("news")

        def hears(text):
            master.publish("news", text)
            message = subscriber.get_message(timeout=0.1)
            return message and message["data"] == text

        eventually("a message", lambda: hears(b"before"))
        master.set("before", 1)
        self.assertEqual(replica.get("before"), b"1")

        os.kill(int(os.environ["MASTER_PID"]), signal.SIGKILL)
        eventually("a new master", lambda: once_reconnected(lambda: sentinel.discover_master("mymaster") != first))
        eventually("a write", lambda: once_reconnected(lambda: master.set("after", 2)))
        eventually("a message", lambda: once_reconnected(lambda: hears(b"after")))
        values = [b"1" if SHARED_KEYS else None, b"2"]
        self.assertEqual(master.mget("before", "after"), values)
        self.assertEqual(eventually("a read", lambda: once_reconnected(lambda: replica.mget("before", "after"))), values)


main()
