import asyncio
import unittest

from channels.exceptions import ChannelFull
from channels_redis.core import RedisChannelLayer
from channels_redis.pubsub import RedisPubSubChannelLayer
from redis import Redis

from checks import PATIENCE, URL, eventually, main

redis = Redis.from_url(URL)


def message(number):
    return {"type": "chat.message", "number": number, "bytes": b"\x00\xff\r\n"}


def blocked_clients():
    """Asks on a new connection, since INFO counts one node's clients and a balancer may offer several nodes."""
    with Redis.from_url(URL) as client:
        return client.info()["blocked_clients"]


class EitherLayer:
    """Three instances of a layer stand for three processes."""

    async def asyncSetUp(self):
        self.sender, self.first, self.second = (self.layer(hosts=[URL]) for _ in range(3))

    async def asyncTearDown(self):
        for layer in self.sender, self.first, self.second:
            await layer.flush()

    async def expect(self, layer, channel, number):
        self.assertEqual(await asyncio.wait_for(layer.receive(channel), PATIENCE), message(number))

    async def test_messages_keep_their_order(self):
        channel = await self.first.new_channel()
        await self.await_listeners(channel, 1)
        for number in range(50):
            await self.sender.send(channel, message(number))
        for number in range(50):
            await self.expect(self.first, channel, number)

    async def test_group(self):
        staying, leaving = await self.first.new_channel(), await self.second.new_channel()
        await self.first.group_add("room", staying)
        await self.second.group_add("room", leaving)
        await self.await_listeners("asgi__group__room", 2)
        await self.sender.group_send("room", message(1))
        await self.expect(self.first, staying, 1)
        await self.expect(self.second, leaving, 1)

        await self.second.group_discard("room", leaving)
        await self.await_listeners("asgi__group__room", 1)
        await self.sender.group_send("room", message(2))
        await self.sender.send(leaving, message(3))
        await self.expect(self.first, staying, 2)
        await self.expect(self.second, leaving, 3)


class CoreLayer(EitherLayer, unittest.IsolatedAsyncioTestCase):
    layer = RedisChannelLayer

    async def await_listeners(self, name, count):
        """Does nothing, since this layer stores its messages."""

    async def test_waiting_receiver_is_woken(self):
        receiving = asyncio.create_task(self.expect(self.first, "work", 1))
        await asyncio.to_thread(eventually, "a blocked client", blocked_clients)
        await self.sender.send("work", message(1))
        await receiving

    async def test_capacity(self):
        for number in range(self.sender.capacity):
            await self.sender.send("full", message(number))
        with self.assertRaises(ChannelFull):
            await self.sender.send("full", message(-1))

    async def test_flush(self):
        await self.sender.send("stale", message(1))
        self.assertEqual(redis.keys(), [b"asgistale"])
        await self.sender.flush()
        self.assertEqual(redis.keys(), [])


class PubSubLayer(EitherLayer, unittest.IsolatedAsyncioTestCase):
    layer = RedisPubSubChannelLayer

    async def await_listeners(self, name, count):
        """Waits for the server, since this layer does not wait for a subscribe's confirmation."""
        await asyncio.to_thread(eventually, f"{count} subscribers", lambda: redis.pubsub_numsub(name)[0][1] == count)


main()
