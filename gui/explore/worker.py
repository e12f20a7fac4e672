"""A background thread, so that reading a layer never blocks the user interface."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ...core.errors import CancelledError, GeoHawkError
from ...core.progress import Progress


class Worker(QObject):
    """A first-in, first-out task queue on one thread, with at most one pending task for each key."""

    _finished = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "geohawk-explore")
        self._pending_tasks: dict[Hashable, object] = {}
        self._finished.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)

    @property
    def is_idle(self) -> bool:
        return not self._pending_tasks

    def submit_task(
        self,
        task_key: Hashable,
        task: Callable[[Progress], Any],
        on_success: Callable[[Any], None],
        on_error: Callable[[str], None],
    ) -> None:
        """Queue `task`, cancelling any pending task with the same `task_key`.

        Unless the task is cancelled first, the main thread then calls `on_success` with its result, or `on_error` with
        the message of its `GeoHawkError`.
        """
        token = self._pending_tasks[task_key] = object()

        def check_cancelled(_: object = None) -> None:
            if self._pending_tasks.get(task_key) is not token:
                raise CancelledError

        def run_task() -> Any:
            check_cancelled()
            return task(Progress(check_cancelled))

        def handle_result(future: Future) -> None:
            if self._pending_tasks.get(task_key) is token:
                del self._pending_tasks[task_key]
                try:
                    result = future.result()
                except GeoHawkError as error:
                    on_error(str(error))
                else:
                    on_success(result)

        submitted = self._pool.submit(run_task)
        submitted.add_done_callback(lambda future: self._finished.emit(partial(handle_result, future)))

    def cancel_task(self, task_key: Hashable) -> None:
        """Cancel the pending task for `task_key`, if any. A running task stops at its next progress update."""
        self._pending_tasks.pop(task_key, None)

    def cancel_all_tasks(self) -> None:
        """Cancel the running task and all queued tasks."""
        self._pending_tasks.clear()

    def stop_thread(self) -> None:
        """Cancel all tasks, and wait for the thread to exit."""
        self.cancel_all_tasks()
        # When the thread exits, QGIS empties each cached CRS that was first created on it, as by a virtual field.
        self._pool.submit(QgsCoordinateReferenceSystem.invalidateCache)
        self._pool.shutdown()

    def _run_callback(self, callback: Callable[[], None]) -> None:
        callback()
