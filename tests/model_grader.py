"""Runs `hindlog judge` with the example grader, against a mock model on loopback. Usage: model_grader.py HINDLOG"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

GRADER = Path(__file__).resolve().parent.parent / "examples/model_grader.py"
REPLIES = {
    "42": '{"reason": "It is right.", "ruling": "pass"}',
    "41": 'Here you are:\n```json\n{"reason": "6 x 7 is not 41.", "ruling": "FAIL"}\n```',
    "größe": "I would rather not say.",
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions" or self.headers["Authorization"] != "Bearer secret":
            return self.send_error(401)
        assert "provider-" not in json.dumps(asked)
        content = REPLIES[json.loads(asked["messages"][1]["content"])["output"]]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, *_):
        pass


def hindlog(*arguments, status=0):
    ran = subprocess.run([sys.argv[1], "--json", *arguments], capture_output=True, text=True, check=False)
    assert ran.returncode == status, ran
    return json.loads(ran.stdout) if ran.stdout else ran.stderr


with HTTPServer(("127.0.0.1", 0), Model) as server, tempfile.TemporaryDirectory() as folder:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(HINDLOG_STORE=f"{folder}/store", HINDLOG_STATE=f"{folder}/state", no_proxy="127.0.0.1")
    os.environ.update(GRADER_URL=f"http://127.0.0.1:{server.server_port}/v1/", GRADER_MODEL="judge")
    hindlog("init")
    for peer, answer in zip("abc", REPLIES):
        hindlog("record", "--action", "chat", "--peer", f"provider-{peer}", "--keep", "--output-text", answer)

    os.environ["GRADER_API_KEY"] = "wrong"
    assert "401" in hindlog("judge", "--with", GRADER, status=1)
    assert hindlog("counts")["peers"] == {}

    os.environ["GRADER_API_KEY"] = "secret"
    graded = hindlog("judge", "--with", GRADER, status=3)
    found = [(verdict["ruling"], verdict["note"], verdict["grader"]) for verdict in graded["verdicts"]]
    expected = [("corroborated", "It is right.", "judge"), ("contradicted:provider-b", "6 x 7 is not 41.", "judge")]
    assert found == expected and len(graded["unanswered"]) == 1, graded
print("model grader ok")
