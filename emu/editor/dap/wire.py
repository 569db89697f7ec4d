"""The protocol's messages: JSON objects, each after a Content-Length header."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

_MOST_BYTES = 1 << 24
# Not anchored at the start: stray bytes may be left over from a message with a wrong length.
_LENGTH = re.compile(rb"Content-Length: *([0-9]{1,20})\s*$", re.IGNORECASE)
_JSON_TYPES = {int: "an integer", str: "a string", bool: "a boolean", list: "a list"}


class RequestError(Exception):
    """A request that cannot be met. The client gets the message, and the session goes on."""


class Arguments:
    """A JSON object from the client, whose members are checked as they are read."""

    def __init__(self, members: object) -> None:
        if not isinstance(members, dict | None):
            raise RequestError("the arguments must be a JSON object")
        self._members: Json = members or {}

    def need(self, key: str, kind: type[T]) -> T:
        value = self._members.get(key)
        if type(value) is not kind:
            raise RequestError(f"'{key}' must be {_JSON_TYPES[kind]}")
        return value

    def get(self, key: str, default: T) -> T:
        """The member, which has the type of `default`."""
        return default if self._members.get(key) is None else self.need(key, type(default))

    def object(self, key: str) -> "Arguments":
        return Arguments(self._members.get(key))

    def objects(self, key: str) -> list["Arguments"]:
        return [Arguments(item) for item in self.get(key, list[Any]())]

    def strings(self, key: str) -> list[str]:
        items = self.get(key, list[Any]())
        if not all(isinstance(item, str) for item in items):
            raise RequestError(f"'{key}' must be a list of strings")
        return items


class Request(NamedTuple):
    seq: int
    command: str
    arguments: object


class Wire:
    """One thread may read while others write."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer
        self._lock = threading.Lock()
        self._seq = 0

    def requests(self) -> Iterator[Request]:
        """Until the client closes the stream. A malformed message is reported and skipped."""
        for body in self._bodies():
            try:
                message = json.loads(body)
            except (ValueError, RecursionError) as error:
                self._ignore(f"it is not JSON ({error})")
                continue
            match message:
                case {"type": "request", "seq": int(seq), "command": str(command)}:
                    yield Request(seq, command, message.get("arguments"))
                case _:
                    self._ignore("it is not a request with a seq and a command")

    def _bodies(self) -> Iterator[bytes]:
        length = None
        while line := self._reader.readline(_MOST_BYTES):
            if header := _LENGTH.search(line):
                length = int(header[1])
            elif length is not None and not line.strip():
                if length > _MOST_BYTES:
                    self._ignore(f"it is longer than {_MOST_BYTES} bytes")
                else:
                    yield self._reader.read(length)
                length = None

    def _ignore(self, reason: str) -> None:
        self.output(f"A message from the editor was ignored: {reason}", "important")

    def respond(self, request: Request, body: Json | None) -> None:
        self._send_response(request, {"success": True, "body": body or {}})

    def refuse(self, request: Request, message: str, show_user: bool = False) -> None:
        # The text goes in as a variable, because braces in `format` have a meaning.
        error = {"id": 1, "format": "{text}", "variables": {"text": message}, "showUser": show_user}
        self._send_response(
            request, {"success": False, "message": message, "body": {"error": error}}
        )

    def event(self, name: str, **body: object) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def output(self, text: str, category: str = "console") -> None:
        self.event("output", category=category, output=text + "\n")

    def _send_response(self, request: Request, result: Json) -> None:
        head = {"type": "response", "request_seq": request.seq, "command": request.command}
        self._send(head | result)

    def _send(self, message: Json) -> None:
        # A client that has gone cannot be written to. The reader then sees the end of its stream.
        with self._lock, suppress(OSError):
            self._seq += 1
            body = json.dumps({"seq": self._seq, **message}).encode()
            self._writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self._writer.flush()
