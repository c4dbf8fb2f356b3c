"""A scripted provider and a small agent, for tests of contracts and of the pytest plugin."""

import json
import secrets

from aiohttp import web

from tests.support.server import chat_completion

AGENT = """\
import json, os, urllib.request

def post(scenario, messages):
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "good", "messages": messages}).encode(),
        {"content-type": "application/json", "x-foible-run": scenario,
         "authorization": "Bearer " + os.environ.get("OPENAI_API_KEY", "")},
    )
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]

print("the agent's own output")
for scenario in os.environ.get("FOIBLE_SCENARIOS", "refund\\ntrack").splitlines():
    messages = [{"role": "user", "content": f"{scenario} order A-1 for ada@example.com"}]
    while calls := (message := post(scenario, messages)).get("tool_calls"):
        result = os.environ.get("TOOL_RESULT", "done")
        messages += [message, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
"""


class Shop:
    """Looks an order up, and refunds it if asked. `forgets` says, refund by refund, whether it does not."""

    def __init__(self):
        self.forgets = iter(())
        self.endings = iter(())
        self.requests = []

    async def __call__(self, request):
        body = await request.json()
        self.requests.append(body)
        step = sum(message["role"] == "tool" for message in body["messages"])
        calls = [("get_order", {"id": "A-1", "email": "ada@example.com"})] if step == 0 else []
        question = next(message["content"] for message in body["messages"] if message["role"] == "user")
        is_due = step == 1 and question.startswith("refund")
        if is_due and body["model"] != "forgetful" and not next(self.forgets, False):
            calls = [("issue_refund", {"id": "A-1", "amount": 12})]
        text = None if calls else next(self.endings, "All done.")
        reply = json.loads(chat_completion(text, calls, body["model"]).text)
        for call in reply["choices"][0]["message"].get("tool_calls", ()):
            call["id"] = f"call_{secrets.token_hex(8)}"
        return web.json_response(reply)
