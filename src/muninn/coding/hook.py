"""The script that a client runs at each event, with the folder of its setup as the argument.

The user waits for it before each prompt. So Python starts it without `site`, and it imports only what is built in,
unless no server answers. Whatever happens it exits with 0, since some other statuses block the user's prompt.
"""

import _socket  # `socket` and `threading` would double the time of a start.
import _thread
import os
import sys
import time

SOCKET = ".sock"
GREETING = b"+"

_GREETING_SECONDS = 0.5
"""A server that is silent for longer is stopped, as by Ctrl-Z."""
_TICK = 0.25
_IDLE_TICKS = 12
"""The hook gives up after waiting for three seconds. Work takes longer only on a busy machine, and may go on."""
_MOST_TICKS = 100


def main(folder: str) -> None:
    _thread.start_new_thread(_give_up_in_time, ())
    request = os.fsencode(os.environ.get("MUNINN_PROJECT", "")) + b"\0" + sys.stdin.buffer.read()
    started_in = os.getcwd()
    own = socket_prefix()
    os.chdir(folder)  # The whole path of a socket could be over the limit of about 100 bytes.
    sockets = [name for name in os.listdir() if name.endswith(SOCKET)]
    for name in sorted(sockets, key=lambda name: not name.startswith(own)):
        if _ask(name, request):
            return
    os.chdir(started_in)
    if sys.flags.no_site:
        import site

        site.main()
    use_one_thread()
    from muninn.coding.events import answer_alone

    answer_alone(folder, request, _print)


def use_one_thread() -> None:
    """Before NumPy is imported. Its idle threads spin, which on a busy machine tripled the CPU time of a hook."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def socket_prefix() -> str:
    """Any server can answer, but one that started in this folder has this project's index loaded."""
    return f"{os.stat('.').st_ino}-"


def _ask(name: str, request: bytes) -> bool:
    """Print a server's answer, which is one line, and wait until it has stored the turn. False if it gave none."""
    connection = _socket.socket(_socket.AF_UNIX)
    answer = b""
    try:
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(name)
        if connection.recv(1) == GREETING:
            connection.settimeout(None)
            connection.sendall(request)
            connection.shutdown(_socket.SHUT_WR)
            while not answer.endswith(b"\n") and (more := connection.recv(1 << 16)):
                answer += more
    except ConnectionRefusedError:  # Its server was killed.
        try:  # noqa: SIM105 - `contextlib` is slow to import
            os.unlink(name)
        except OSError:
            pass
    except OSError:
        pass
    if answered := answer.endswith(b"\n"):
        _print(answer)
        connection.recv(1)
    connection.close()
    return answered


def _print(line: bytes) -> None:
    sys.stdout.buffer.write(line.strip())
    sys.stdout.buffer.flush()


def _give_up_in_time() -> None:
    idle = 0
    for _ in range(_MOST_TICKS):
        before = time.process_time()
        time.sleep(_TICK)
        idle = idle + 1 if time.process_time() - before < _TICK / 50 else 0
        if idle == _IDLE_TICKS:
            break
    os._exit(0)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:  # noqa: BLE001 - the edge of the program
        print(f"muninn: The hook failed: {error!r}. Run `muninn doctor`.", file=sys.stderr, flush=True)
    finally:
        os._exit(0)
