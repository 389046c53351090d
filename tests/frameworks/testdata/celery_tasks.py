import time

from celery import Celery

# The broker and the result backend come from CELERY_BROKER_URL and CELERY_RESULT_BACKEND.
app = Celery()


@app.task
def add(a, b):
    return a + b


@app.task
def total(numbers):
    return sum(numbers)


@app.task
def divide(a, b):
    return a / b


@app.task
def now():
    return time.time()


@app.task(bind=True)
def succeed_on_third_try(self):
    if self.request.retries < 2:
        raise self.retry(countdown=0.1)
    return self.request.retries


@app.task
def record(number):
    app.backend.client.rpush("done", number)
    return number
