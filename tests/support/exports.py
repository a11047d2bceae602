"""Small exports in the makers' shapes."""

import json
import zipfile

START = 1_744_554_600
"""2025-04-13 14:30 UTC."""


def chatgpt_message(role, *parts, at=None, kind="text", **others):
    content = {"content_type": kind, "parts": list(parts)}
    author = {"role": role, "name": None, "metadata": {}}
    return {
        "author": author,
        "create_time": at,
        "content": content,
        "metadata": {},
        "recipient": "all",
    } | others


def chatgpt_chat(id, *messages, title="Trip"):
    """One branch. A text stands for a message of the user and of the assistant in turn."""
    mapping, last = {"root": {"id": "root", "message": None, "parent": None, "children": []}}, "root"
    for number, message in enumerate(messages):
        if isinstance(message, str):
            message = chatgpt_message(("user", "assistant")[number % 2], message, at=START + number)
        mapping[last]["children"].append(node := f"m{number}")
        mapping[node] = {"id": node, "message": message | {"id": node}, "parent": last, "children": []}
        last = node
    return {
        "title": title,
        "create_time": START,
        "mapping": mapping,
        "current_node": last,
        "conversation_id": id,
    }


def claude_message(id, sender, text, parent=None, second=0, **others):
    message = {"uuid": id, "text": text, "content": [{"type": "text", "text": text}], "sender": sender}
    message |= {"created_at": f"2025-04-13T14:30:{second:02}.000000Z", "attachments": [], "files": []}
    return message | ({"parent_message_uuid": parent} if parent else {}) | others


def claude_chat(id, *messages):
    return {"uuid": id, "name": "Trip", "created_at": "2025-04-13T14:30:00Z", "chat_messages": list(messages)}


def telegram_message(id, sender, text, **others):
    times = {"date": "2025-04-13T16:30:00", "date_unixtime": str(START + id)}
    return {"id": id, "type": "message", **times, "from": sender, "from_id": "user1", "text": text} | others


def telegram_chat(*messages, id=7):
    return {"name": "Flat", "type": "private_group", "id": id, "messages": list(messages)}


def slack_message(second, user, text, **others):
    return {"type": "message", "user": user, "text": text, "ts": f"{START + second}.000100"} | others


def slack_export(*messages, channel="général"):
    users = [
        {"id": "U1", "name": "ana", "profile": {"real_name": "Ana Silva", "display_name": "ana"}},
        {"id": "U2", "name": "bo", "real_name": "Bo Lind", "profile": {}},
    ]
    channels = [{"id": "C1", "name": channel, "members": ["U1", "U2"]}]
    return {"users.json": users, "channels.json": channels, f"{channel}/2025-04-13.json": list(messages)}


def mail(id, sender, subject, body, *headers):
    own = f"From: {sender}", f"Subject: {subject}", f"Message-ID: <{id}@example.com>"
    return "\n".join([*own, "Date: Sun, 13 Apr 2025 16:30:00 +0200", *headers, "", body, ""])


def mbox(*mails):
    return "".join(f"From x@example.com Sun Apr 13 14:30:00 2025\n{each}\n" for each in mails)


def as_bytes(data):
    if isinstance(data, bytes):
        return data
    return (data if isinstance(data, str) else json.dumps(data, indent=1)).encode()


def save_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(data))
    return path


def save_files(path, files):
    """As an archive or as a folder, by its name."""
    if path.suffix != ".zip":
        for name, data in files.items():
            save_file(path / name, data)
        return path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, as_bytes(data))
    return path
