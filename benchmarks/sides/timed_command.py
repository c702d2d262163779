"""Runs the `tfkit` command of any checkout, and prints when its first step and its epochs end.

It ends the process after the second epoch's last step, so no evaluation is in that epoch's time.
"""

import os
import runpy
import time
from typing import Any

import wrapt


def _watch(keras: Any) -> None:
    marks: list[float] = []

    def before_epoch(call: Any, _: Any, args: Any, kwargs: Any) -> None:
        call(*args, **kwargs)
        if marks:
            marks.append(time.monotonic())

    def after_step(call: Any, callbacks: Any, args: Any, kwargs: Any) -> None:
        call(*args, **kwargs)
        if not marks:
            marks.append(time.monotonic())
        elif len(marks) > 1 and args[0] + 1 == callbacks.params["steps"]:
            print(marks[0], time.monotonic() - marks[1], flush=True)
            os._exit(0)

    wrapt.wrap_function_wrapper(keras.callbacks.CallbackList, "on_epoch_begin", before_epoch)
    wrapt.wrap_function_wrapper(keras.callbacks.CallbackList, "on_train_batch_end", after_step)


if __name__ == "__main__":
    wrapt.register_post_import_hook(_watch, "keras")
    runpy.run_module("tfkit", run_name="__main__")
