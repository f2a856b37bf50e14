"""Answers Ctrl-C at once, even while the main thread is inside a long native call."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` from another thread when Ctrl-C is pressed, in place of KeyboardInterrupt.

    Python runs a signal's handler only once the main thread is back in Python, but it writes the
    signal's number to the wake-up socket as it arrives.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def listen() -> None:
        with reader:
            while received := reader.recv(1):
                if received[0] == signal.SIGINT:
                    stop()

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    previous_socket = signal.set_wakeup_fd(writer.fileno())
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        signal.set_wakeup_fd(previous_socket)
        writer.close()
        listener.join()
