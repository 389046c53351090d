import time
import unittest
from datetime import timedelta

from redis import Redis
from rq import Queue, Retry, Worker
from rq.command import send_stop_job_command
from rq.results import Result

import rq_jobs
from checks import URL, eventually, main

redis = Redis.from_url(URL)
queue = Queue(connection=redis)


def await_status(job, status):
    eventually(f"{job.description} to be {status}", lambda: job.get_status() == status)


def result_of(job):
    await_status(job, "finished")
    return job.return_value()


class RQ(unittest.TestCase):
    def test_result_comes_back(self):
        job = queue.enqueue(rq_jobs.add, 2, 3)
        self.assertEqual(result_of(job), 5)
        self.assertIn(job, queue.finished_job_registry)
        self.assertEqual(redis.type(Result.get_key(job.id)), b"stream")

    def test_failure_is_kept_and_requeued(self):
        job = queue.enqueue(rq_jobs.divide, 1, 0)
        self.assertIn("ZeroDivisionError", eventually("a failure", job.latest_result).exc_string)
        self.assertIn(job, queue.failed_job_registry)
        queue.failed_job_registry.requeue(job.id)
        eventually("a second failure", lambda: len(job.results()) == 2)

    def test_retry(self):
        self.assertEqual(result_of(queue.enqueue(rq_jobs.succeed_on_third_try, retry=Retry(max=2))), 3)

    def test_scheduled_job(self):
        sent = time.time()
        job = queue.enqueue_in(timedelta(seconds=2), rq_jobs.now)
        self.assertGreaterEqual(result_of(job), sent + 1)  # RQ rounds down to a second

    def test_dependency(self):
        first = queue.create_job(rq_jobs.add, args=(20, 1))
        first.save()
        second = queue.enqueue(rq_jobs.double_dependency, depends_on=first)
        self.assertEqual(second.get_status(), "deferred")
        queue.enqueue_job(first)
        self.assertEqual(result_of(second), 42)

    def test_stop_a_running_job(self):
        job = queue.enqueue(rq_jobs.hang)
        eventually("the job to run", lambda: redis.exists(f"hanging:{job.id}"))
        send_stop_job_command(redis, job.id)
        await_status(job, "stopped")

    def test_worker_reports_its_work(self):
        result_of(queue.enqueue(rq_jobs.add, 1, 1))
        [worker] = Worker.all(connection=redis)
        self.assertGreater(worker.successful_job_count, 0)
        self.assertGreater(worker.total_working_time, 0)
        self.assertRegex(worker.ip_address, r"^127\.0\.0\.1:")  # which it looks up in CLIENT LIST


main()
