"""The tasks of celery_tasks, with what Celery needs beside sentinel:// addresses."""

from celery_tasks import add, app

app.conf.broker_transport_options = app.conf.result_backend_transport_options = {"master_name": "mymaster"}

__all__ = ["add", "app"]
