"""The questions that the networks are trained on, each asked of its history."""

import random
from datetime import UTC, datetime, timedelta
from itertools import cycle

from muninn.evaluation.history import History
from muninn.evaluation.labelled import Conversation, Message, Question
from training import data
from training.classifier import FOLDS
from training.networks import case_of

PUBLIC = {"recall-preferences": 0.5, "recall-locomo": 0.8, "recall-beam": 2.0}
"""How much one question of each set counts, against one of an everyday history."""
_NOTE_STORES = 60
_WITHOUT_VECTORS = 6
"""One question in so many is also asked by keywords alone, as when the embedder is down."""
_UNRELATED = 0.15
"""How much a question counts as one on which nothing bears, when it is asked of a stranger's history."""


def histories(folder, vectors, classifier_without):
    """Each with its set's name. `classifier_without(n)` has not been trained on the nth of our own histories."""

    def indexed(conversation, classifier=None):
        return History(conversation, vectors.embed_query, vectors.embed_query, vectors.identity, classifier)

    talk = data.small_talk(folder)
    for number, history in enumerate(data.own_histories()):
        # Half of them are padded, so that the networks see both sizes.
        yield (
            "own",
            indexed(
                data.padded(history, talk, number) if number % 4 < 2 else history, classifier_without(number)
            ),
        )
    for number in range(_NOTE_STORES):
        yield "notes", indexed(_note_store(number), classifier_without(number))
    for name, conversations in data.data_sets(folder).items():
        yield from ((name, indexed(each)) for each in conversations)


def _note_store(number):
    """Plain notes from a few of the groups that one classifier was not trained on. Half are stored at one instant."""
    draw = random.Random(number)
    groups = draw.sample(data.groups()[number % FOLDS :: FOLDS], draw.choice([3, 6, 12]))
    firsts = [Message(id=f"{n}", text=first) for n, (first, *_) in enumerate(groups)]
    changes = [
        Message(id=f"{n}+", text=later, updates=[f"{n}"]) for n, (_, later, *_) in enumerate(groups) if later
    ]
    messages = [*firsts, *draw.sample(changes, len(changes) * 2 // 3)]
    # Changes of what this store never heard of, which update nothing although they sound as if they did.
    strays = [
        later for _, later, *_ in draw.sample(data.groups()[number % FOLDS :: FOLDS], len(groups)) if later
    ]
    for n, text in enumerate(strays):
        messages.insert(draw.randrange(len(messages) + 1), Message(id=f"stray {n}", text=text))
    if number % 2:
        start = datetime(2026, 1, 1, tzinfo=UTC)
        messages = [
            each.model_copy(update={"at": start + timedelta(days=9 * n)}) for n, each in enumerate(messages)
        ]
    questions = []
    for n, (_, _, *asked) in enumerate(groups):
        *stale, current = (each.id for each in messages if each.id.rstrip("+") == f"{n}")
        questions.append(Question(text=asked[n % 2], evidence=[current], stale=stale))
    idle = [
        each
        for each in data.own_histories()[number % len(data.own_histories())].questions
        if not each.evidence
    ]
    questions += idle
    return Conversation(id=f"notes-{number}", messages=messages, questions=questions)


def cases(histories, weights):
    return [case for case in _cases(histories, weights) if case]


def _cases(histories, weights):
    strangers = cycle(
        question
        for group, each in histories
        if group == "recall-beam"
        for question in each.conversation.questions
    )
    for group, history in histories:
        weight = PUBLIC.get(group, 1 if group == "own" else 0.5)
        for number, question in enumerate(history.conversation.questions):
            yield case_of(group, weight, history, question, weights)
            if number % _WITHOUT_VECTORS == 0:
                yield case_of("keywords", weight / 2, history, question, weights, vectors=False)
            if group == "notes" and question.evidence:
                answers = {
                    seq for seq, id in enumerate(history.ids) if id in question.evidence + question.stale
                }
                yield case_of("unanswered", 0.1, history, _unanswered(question), weights, exclude=answers)
        if group in ("own", "recall-locomo", "recall-preferences"):
            for _ in range(2):
                yield case_of("unanswered", _UNRELATED, history, _unanswered(next(strangers)), weights)


def _unanswered(question):
    return question.model_copy(update={"evidence": [], "stale": []})
