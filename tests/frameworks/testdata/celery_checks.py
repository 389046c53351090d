import time
import unittest

from celery import chord, group
from celery.exceptions import ChordError, TaskRevokedError

from celery_tasks import add, app, divide, now, succeed_on_third_try, total
from checks import PATIENCE, eventually, main


class Celery(unittest.TestCase):
    def test_result_comes_back_and_is_stored(self):
        result = add.delay(2, 3)
        self.assertEqual(result.get(PATIENCE), 5)
        self.assertEqual(app.AsyncResult(result.id).state, "SUCCESS")
        result.forget()
        self.assertEqual(app.AsyncResult(result.id).state, "PENDING")

    def test_exception_comes_back(self):
        with self.assertRaises(ZeroDivisionError):
            divide.delay(1, 0).get(PATIENCE)

    def test_retry(self):
        self.assertEqual(succeed_on_third_try.delay().get(PATIENCE), 2)

    def test_countdown(self):
        sent = time.time()
        self.assertGreaterEqual(now.apply_async(countdown=1).get(PATIENCE), sent + 1)

    def test_chain(self):
        self.assertEqual((add.s(1, 2) | add.s(3) | add.s(4))().get(PATIENCE), 10)

    def test_group_keeps_its_order(self):
        self.assertEqual(group(add.s(n, 0) for n in range(50))().get(PATIENCE), list(range(50)))

    def test_chord(self):
        self.assertEqual(chord(add.s(n, n) for n in range(20))(total.s()).get(PATIENCE), 380)

    def test_chord_with_a_failed_part(self):
        result = chord([add.s(1, 1), divide.s(1, 0)])(total.s())
        eventually("the chord to fail", result.failed)
        self.assertIsInstance(result.result, ChordError)

    def test_inspect_ping(self):
        replies = eventually("an answer to ping", app.control.inspect().ping)
        self.assertEqual(list(replies.values()), [{"ok": "pong"}])

    def test_revoke(self):
        eventually("the worker to revoke", lambda: app.control.revoke("unwanted", reply=True))
        with self.assertRaises(TaskRevokedError):
            add.apply_async((1, 1), task_id="unwanted").get(PATIENCE)


main()
