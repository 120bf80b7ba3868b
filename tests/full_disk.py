"""As on a full disk, files can be made but not filled."""

import resource
from contextlib import contextmanager


@contextmanager
def no_room(size=4096):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
