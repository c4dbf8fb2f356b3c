"""CPU time of playback for each conversation, in a short trace and a long one, against recording them."""

import http.client
import json
import random
import tempfile
import threading
import time
import uuid
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.support import arguments, figure
from foible.record.options import RecordOptions
from foible.record.playback.findings import findings_of, runs_in
from foible.record.playback.player import NOWHERE, Player
from foible.record.recording import Recording
from foible.trace.read import read_trace
from foible.trace.redact import Redactor

POLICY = " ".join(f"Rule {n} is to answer kindly." for n in range(40))
REPLY = json.dumps(
    {"choices": [{"message": {"role": "assistant", "content": "Yes."}, "finish_reason": "stop"}]}
)


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(f"HTTP/1.0 200 OK\r\ncontent-length: {len(REPLY)}\r\n\r\n{REPLY}".encode())


def converse(path, conversations, policy, **options):
    """Each conversation has two requests, a clock and a UUID. They come in a new order each time."""
    proxy = Recording(path, RecordOptions(**options), {})
    for number in random.sample(range(conversations), conversations):
        system = f"It is {datetime.now().isoformat()}. Session {uuid.uuid4()}. {policy}"
        messages = [{"role": "system", "content": system}]
        for question in (f"Is order {number} sent?", "Thanks."):
            messages.append({"role": "user", "content": question})
            connection = http.client.HTTPConnection(proxy.url.removeprefix("http://"))
            connection.request(
                "POST", "/v1/chat/completions", json.dumps({"model": "m", "messages": messages})
            )
            is_answered = connection.getresponse().status == 200
            connection.close()
            if not is_answered:
                break
            messages.append({"role": "assistant", "content": "Yes."})
    proxy.close()


def play(recorded, conversations, policy):
    trace, played = read_trace(recorded), recorded.with_name(f"{uuid.uuid4()}.jsonl")
    player = Player(trace.runs, Redactor())
    converse(played, conversations, policy, target=NOWHERE, player=player)
    assert len(findings_of(player, trace, runs_in(played))) == (0 if policy == POLICY else conversations)


def cpu_ms(work, path, conversations, *more, **options):
    started = time.process_time()
    work(path, conversations, *more, **options)
    return 1000 * (time.process_time() - started) / conversations


def main():
    parser = arguments(__doc__)
    parser.add_argument("--conversations", type=int, default=6000, help="in the long trace")
    large = parser.parse_args().conversations
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder, f"{size}.jsonl") for size in (10, large // 10, large)}
        for size, path in paths.items():
            floor = cpu_ms(converse, path, size, POLICY, target=f"http://127.0.0.1:{server.server_port}")
        for name, policy in (("unchanged", POLICY), ("edited", f"{POLICY} Be brief.")):
            _, short, long = (cpu_ms(play, path, size, policy) for size, path in paths.items())
            label = f"{name} prompt, CPU a conversation at {large:,}"
            figure(
                f"{label} against {large // 10:,}",
                f"{long / short:.2f}x",
                "at most 1.5x",
                long <= 1.5 * short,
            )
            figure(f"{label} against recording it", f"{long / floor:.1f}x ({long:.1f} ms)")


if __name__ == "__main__":
    main()
