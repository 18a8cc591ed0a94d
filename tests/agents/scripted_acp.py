"""An ACP agent for what a real one can't be made to do. It answers the prompt with the lines of the file `script`."""

import json
import sys
from pathlib import Path

prompt_id = None
for line in sys.stdin:
    with open("received", "a") as received:
        received.write(line)
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            replies = [{"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}]
        case "session/load" if request["params"]["sessionId"] != "s-1":
            replies = [{"error": {"code": -32002, "message": "Resource not found"}}]
        case "session/new" | "session/load":
            old = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "A replay"}}
            replies = [{"method": "session/update", "params": {"update": old}}, {"result": {"sessionId": "s-1"}}]
        case "session/prompt":
            prompt_id, replies = request["id"], json.loads(Path("script").read_text())
        case "session/cancel" if "deaf" not in sys.argv:
            replies = [{"id": prompt_id, "result": {"stopReason": "cancelled"}}]
        case _:
            replies = []
    for reply in replies:
        if isinstance(reply, str):
            sys.exit(reply)
        answering = {} if "method" in reply else {"id": request.get("id")}
        print(json.dumps({"jsonrpc": "2.0", **answering, **reply}), flush=True)
