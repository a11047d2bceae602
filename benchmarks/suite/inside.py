"""The evidence inside a budget of tokens: Muninn's context, beside as many of each peer's top hits as fit.

Each history is asked with weights and networks that were trained without its quarter of the histories.
"""

from functools import partial
from unittest.mock import patch

from training import data as sets
from training.ranking import Training

from muninn import Memory
from muninn.evaluation import Outcome, Report, Trial
from muninn.evaluation.measure import is_shown
from muninn.search.learned import models
from muninn.text.tokens import estimate_tokens
from suite.contenders.own import MUNINN
from suite.contenders.processes import RECIPE
from suite.scores import WORDINGS, kept, peer_hits
from suite.stores import SOURCE

BUDGETS = {
    "everyday": 500,
    "everyday-padded": 500,
    "recall-preferences": 1000,
    "recall-locomo": 1000,
    "recall-beam": 1000,
}
FOLDS = 4
_HITS = 100


def scores(data, peers):
    inputs = [*data.files.values(), BUDGETS]
    found = {MUNINN: kept(data.work / f"inside-{MUNINN}", [*inputs, SOURCE], partial(_own, data))}
    for name in peers:
        found[name] = kept(data.work / f"inside-{name}", [*inputs, *RECIPE], partial(_peer, data, name))
    return found


def held_out(training):
    """For each fold: the names of its histories, and weights. Its networks are in force until the next."""
    stored = models.stored
    for fold in range(FOLDS):
        names = [name for name in training.study.histories if name[0] in BUDGETS and name[1] % FOLDS == fold]
        weights, arrays = training.fit(*names)
        models.networks.cache_clear()
        with patch.object(
            models, "stored", lambda name, own=arrays: own if name == "networks" else stored(name)
        ):
            yield names, weights
        models.networks.cache_clear()


def _own(data):
    training = Training(data.source.parent, sets.Vectors(data.work))
    outcomes = {name: [] for name in BUDGETS}
    for names, weights in held_out(training):
        for name in names:
            with Memory(":memory:", background=False) as memory:
                memory.admin.set_weights(weights)
                trial = Trial(memory, training.study.histories[name].conversation)
                outcomes[name[0]] += [
                    trial.ask(each, tokens=BUDGETS[name[0]]) for each in trial.conversation.questions
                ]
    return {name: figures(name, some) for name, some in outcomes.items()}


def _peer(data, peer):
    conversations, found = sets.data_sets(data.source.parent), {}
    for name, tokens in BUDGETS.items():
        some = conversations[name]
        has_names = any(each.speaker != each.role for one in some for each in one.messages)
        wording = WORDINGS["speaker and text" if has_names else "text"]
        hits = peer_hits(data, peer, [one.model_dump() for one in some], wording, _HITS)
        outcomes = [
            _filled(one, question, its_hits, tokens)
            for one, by_question in zip(some, hits, strict=True)
            for question, its_hits in zip(one.questions, by_question, strict=True)
        ]
        found[name] = figures(name, outcomes)
    return found


def _filled(conversation, question, hits, tokens):
    """A line for each hit, with its date, until the budget is spent. The last one is cut."""
    messages = {message.id: message for message in conversation.messages}
    inside, size = set(), 0
    for id, text in hits:
        line = f"{messages[id].at:%Y-%m-%d} {text}"
        cost = estimate_tokens(line)
        line = line[: len(line) * min(tokens, cost) // cost]
        size += len(line.encode())
        inside |= {id} if is_shown(messages[id].text, line) else set()
        if (tokens := tokens - cost) <= 0:
            break
    wanted = {*question.evidence, *question.stale}
    return Outcome(conversation.id, question, (), frozenset(), frozenset(inside & wanted), size)


def figures(name, outcomes):
    """An everyday question needs all of its evidence. The other sets score the share."""
    report = Report(tuple(outcomes))
    inside = report.all_inside if name.startswith("everyday") else report.inside
    return {"inside": inside, "only_stale": report.only_stale, "idle_bytes": report.idle_bytes}
