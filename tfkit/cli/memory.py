"""Keeping freed memory for the next step, which would otherwise fault every page in again."""

import ctypes
import platform

_MEGABYTE = 2**20
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """It holds for the whole process, so it is the command's to do and not the library's."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in [(_TRIM_THRESHOLD, 512), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 32)]:
            ctypes.CDLL(None).mallopt(option, size * _MEGABYTE)
