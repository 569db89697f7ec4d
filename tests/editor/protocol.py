"""Raw messages, for what a well-behaved client would never send."""

import json
import subprocess
from contextlib import contextmanager

from support import COMMAND


def framed(body):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(data), data)


class Server:
    def __init__(self, process):
        self.process = process

    def send(self, *messages):
        self.write(b"".join(map(framed, messages)))

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def until(self, **members):
        """The next message that has these members."""
        while True:
            length = 0
            while (line := self.process.stdout.readline()).strip():
                if line.startswith(b"Content-Length:"):
                    length = int(line.split()[1])
            assert length, self.process.stderr.read().decode()
            message = json.loads(self.process.stdout.read(length))
            if members.items() <= message.items():
                return message

    def hang_up(self):
        """Closes both pipes, as a client that is killed does. Gives the status and the errors."""
        self.process.stdin.close()
        self.process.stdout.close()
        return self.process.wait(30), self.process.stderr.read().decode()


@contextmanager
def started(command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, command], **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
