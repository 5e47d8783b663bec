"""What stands around the gateway, on loopback: providers that multiply, and a receiver for hindlog's webhook."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from typing import Any


class Mock:
    """An HTTP server in a thread, which keeps the JSON of every POST."""

    def __init__(self) -> None:
        self.received: list[Any] = []
        mock = self

        class Requests(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.received.append(request)
                status, media_type, text = mock.reply(request)
                self.send_response(status)
                self.send_header("Content-Type", media_type)
                self.end_headers()
                mock.send(self.wfile, text)

            def log_message(self, *_: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Requests)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def reply(self, request: Any) -> tuple[int, str, str]:
        return 200, "application/json", "{}"

    def send(self, output: BufferedIOBase, text: str) -> None:
        output.write(text.encode())


class Provider(Mock):
    """Speaks OpenAI's chat protocol. It answers `6 x 7` with 42, but is off by one in every nth answer."""

    def __init__(self, wrong_every: int) -> None:
        super().__init__()
        self.wrong_every = wrong_every

    def reply(self, request: Any) -> tuple[int, str, str]:
        left, right = request["messages"][-1]["content"].split(" x ")
        error = 1 if len(self.received) % self.wrong_every == 0 else 0
        message = {"role": "assistant", "content": str(int(left) * int(right) + error)}
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": request["model"]}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return 200, "application/json", json.dumps({**head, "object": "chat.completion", "choices": [choice]})
        choices = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": "stop"}]
        chunks = [json.dumps({**head, "object": "chat.completion.chunk", "choices": [choice]}) for choice in choices]
        return 200, "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
