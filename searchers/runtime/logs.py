"""Keeps Optuna from logging what users did not ask for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Drop Optuna's line about each new study, and leave the user's logging as it was."""
    modules = ("storages._in_memory", "storages._rdb.storage", "study.study")
    loggers = [logging.getLogger(f"optuna.{module}") for module in modules]

    def keep(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    for logger in loggers:
        logger.addFilter(keep)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(keep)
