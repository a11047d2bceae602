import runpy
from pathlib import Path


def test_the_whatsapp_agent_knows_of_the_call(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "handoff.py"), run_name="__main__")
    printed = capsys.readouterr().out
    told, facts = printed.partition("is told:")[2].split("Under her e-mail address:")
    assert "7731" in told and "Jaipur" in told
    assert "Pune" in facts and "Jaipur" not in facts
    assert "4111 1111" not in printed
    assert printed.endswith("verifies: True\nFound by phone afterwards: 0\n")
