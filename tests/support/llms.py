"""A stand-in for an LLM, which answers from a table."""

import json


def data_of(messages):
    """What a prompt holds inside its fence."""
    return json.loads(messages[-1]["content"].removeprefix("<data>").removesuffix("</data>"))


def fact(predicate, object, subject="user", **more):
    return {"subject": subject, "predicate": predicate, "object": object, **more}


class TableLlm:
    """Gives the facts listed under each word that a numbered turn holds.

    `meanwhile` runs once, during the next call. `error` is raised by every call while it is set.
    """

    def __init__(self, **table):
        self.table = table
        self.prompts = []
        self.meanwhile = None
        self.error = None

    def __call__(self, messages):
        self.prompts.append(data := data_of(messages))
        if self.error:
            raise self.error
        action, self.meanwhile = self.meanwhile, None
        if action:
            action()
        facts = [
            {"turn": turn["turn"], **each}
            for turn in data["turns"]
            for word, found in self.table.items()
            if "turn" in turn and word in turn["text"]
            for each in (found if isinstance(found, list) else [found])
        ]
        return json.dumps({"facts": facts})

    @property
    def seen(self):
        return json.dumps(self.prompts, ensure_ascii=False)


def objects(scope):
    return sorted(each.object for each in scope.facts())
