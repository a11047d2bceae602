"""An assistant's year through `muninn mcp`, with the official client and a restart."""

import os
import random
import sys

import pytest
from mcp import StdioServerParameters
from support.mcp_clients import connected, said

SPRING = {
    "01-05": "The user lives in Leeds.",
    "01-06": "User works at Siemens.",
    "01-09": "User's girlfriend is Mia.",
    "01-12": "User has a dog named Rex.",
    "02-02": "User's bike lock code is 4417.",
    "03-01": "User is planning a trip to Japan in October.",
    "03-20": "用户的猫叫团团",
    "04-02": "User is allergic to sesame.",
    "05-20": "The ferry booking is KTR-5093.",
}
AUTUMN = {
    "06-11": "User has relocated to Glasgow.",
    "07-07": "User started a job at Skyscanner.",
    "08-01": "User and Mia broke up.",
    "08-19": "The Japan trip is off.",
    "09-02": "User's bike lock code is now 9902.",
    "10-01": "Rex died.",
    "11-05": "The tenant shall keep the premises in good repair. " * 60 + "The bin store code is 2648.",
}
CHORES = [
    "a sourdough starter",
    "the tax return",
    "a cover letter",
    "houseplants",
    "the boiler",
    "a crossword",
]


def live(agent, notes):
    chance = random.Random(0)
    for day, note in notes.items():
        agent("remember", content=note, at=f"2025-{day}", origin="user")
        agent("remember", content=f"User asked for help with {chance.choice(CHORES)}.", at=f"2025-{day}")


@pytest.mark.slow
def test_a_year(tmp_path):
    words = ["-m", "muninn", "mcp", "--url", str(tmp_path / "memory.db")]
    server = StdioServerParameters(command=sys.executable, args=words, cwd=tmp_path, env=dict(os.environ))
    with connected(server) as agent:
        live(agent, SPRING)
    with connected(server) as agent:
        live(agent, AUTUMN)

        briefing = agent.text("context")
        assert all(now in briefing for now in ("Glasgow", "Skyscanner", "9902", "sesame"))
        stale = ("Leeds", "Siemens", "4417", "girlfriend is", "has a dog", "planning")
        assert [each for each in stale if each in briefing] == []
        for question, answer, then in [
            ("Where does the user live?", "Glasgow", "Leeds"),
            ("Where does the user work?", "Skyscanner", "Siemens"),
            ("Who is the user's girlfriend?", "broke up", "is Mia"),
            ("bike lock code", "9902", "4417"),
        ]:
            assert answer in agent.found(question)[0]["text"]
            assert then in agent.found(question, as_of="2025-03")[0]["text"]
        assert "团团" in agent.found("团团")[0]["text"] and "KTR-5093" in agent.found("ktr5093")[0]["text"]
        assert "2648" in agent.found("bin store code")[0]["text"]
        assert "sesame" in agent.text("context", query="Suggest a dinner for tonight")
        assert agent.found("What is the capital of Peru?") == []

        agent("forget", ids=[each["id"] for each in agent.found("Mia") if "Mia" in each["text"]])
        assert "Mia" not in agent.text("context") + str(said(agent.found("Mia", include_weak=True)))
